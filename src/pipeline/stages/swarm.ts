import type { Swarm } from "../../core/stage-record.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import { passesNow } from "../checks/reproduction.ts";
import { changeOf, type Run, type StageRun, type StageWork } from "../run.ts";
import { checkAndFix } from "../stage-loop.ts";
import { fixAndConfirm } from "../swarm/confirm.ts";
import { debate, debated } from "../swarm/debate.ts";
import { ruleOnFixes, writeConsensus } from "../swarm/lead.ts";
import { memoryFiles } from "../swarm/memory.ts";
import { assignScopes, scan } from "../swarm/scan.ts";
import { checkFixes } from "./gate.ts";
import { nothingToReview } from "./skip.ts";

export const swarmStage: StageWork = {
  skip: nothingToReview,

  async perform(at) {
    const { run, stage } = at;
    // Before anything is spent, this shows whether the swarm's folders can be made.
    await remember(at);
    try {
      const swarm = await run.lock.read(() => deliberate(at));
      const check = async (): Promise<void> => {
        await measure(at);
        const moved = stage.judgedCommit !== run.workspace.head();
        if (moved && stage.findings.some(({ status, debate }) => debate && status === "open"))
          await ruleOnFixes(at, swarm);
        await remember(at);
      };
      await checkAndFix(at, check, fixAndConfirm);
    } finally {
      if (!run.signal.aborted) await remember(at);
    }
  },

  measure,
  fix: fixAndConfirm,
};

function remember({ run, stage }: StageRun): Promise<void> {
  return run.workspace.writeMemory(memoryFiles(stage, stage.swarm));
}

/** What has not been reviewed yet: the whole change, or its files as they changed since an earlier review. */
async function diffToReview(run: Run): Promise<FileDiff[]> {
  const whole = await changeOf(run);
  const { reviewedCommit } = run.record.git;
  if (!reviewedCommit || !(await run.repository.has(reviewedCommit))) return whole;
  const paths = new Set(whole.map(({ path }) => path));
  return (await run.repository.diff(reviewedCommit, run.workspace.head())).filter(({ path }) => paths.has(path));
}

/** Scopes, scan, debate and consensus, each with a checkpoint after it, so that each is paid for once. */
async function deliberate(at: StageRun): Promise<Swarm> {
  const { run, stage } = at;
  const diff = await diffToReview(run);
  const files = diff.filter((file) => !file.generated && !file.binary);
  const commit = run.workspace.head();
  const reach = async (swarm: Swarm, phase: Swarm["phase"]): Promise<void> => {
    swarm.phase = phase;
    await remember(at);
    await run.checkpoint();
  };

  const generatedFiles = diff.filter((file) => file.generated || file.binary).map(({ path }) => path);
  const unreadFiles = files.map(({ path }) => path);
  // Nothing has been read before scopes are assigned, and the head may have moved since that attempt.
  if (stage.swarm?.scopes.length === 0) stage.swarm = undefined;
  stage.swarm ??= {
    phase: "assigned",
    commit,
    scopes: [],
    generatedFiles,
    unreadFiles,
    unfounded: 0,
    merged: 0,
    debateRounds: 0,
  };
  const { swarm } = stage;

  // On a resume, the files that nobody read are assigned again.
  const unread = new Set(swarm.unreadFiles);
  const unassigned = swarm.scopes.some(({ status }) => status === "pending")
    ? []
    : files.filter(({ path }) => unread.has(path));
  if (unassigned.length > 0) {
    swarm.scopes.push(...(await assignScopes(at, unassigned, swarm.scopes.length)));
    await reach(swarm, "assigned");
  }
  if (swarm.phase === "assigned") {
    if (files.length > 0) await scan(at, swarm, files);
    await reach(swarm, "scanned");
  }
  const unruled = debated(stage.findings).filter((finding) => !finding.debate.ruling);
  if (swarm.phase === "scanned") {
    await debate(at, swarm, unruled, files);
    await reach(swarm, "debated");
  }
  if (swarm.phase === "debated") {
    stage.summary ??= files.length > 0 ? "The scanners found nothing." : "There is no new code to read.";
    stage.judgedCommit = commit;
    await writeConsensus(at, unruled, files);
    const labels = debated(stage.findings).map((finding) => finding.debate.label);
    swarm.consensusMethod = labels.includes("disputed")
      ? "conservative_fallback"
      : labels.length > 0
        ? "agreement"
        : "no_findings";
    await reach(swarm, "ruled");
  }
  return swarm;
}

/** The suite and the reproductions, once there is something for them to say. */
async function measure(at: StageRun): Promise<void> {
  const { run, stage } = at;
  await checkFixes(at);
  if (stage.swarm?.commit === run.workspace.head()) return;
  for (const finding of debated(stage.findings)) {
    const { label, reproduction } = finding.debate;
    if (label !== "proved" || !reproduction) continue;
    if (!(await passesNow(run, reproduction)) && finding.status === "fixed") {
      Object.assign(finding, { status: "open", resolution: "Its reproduction fails again." });
    }
  }
}
