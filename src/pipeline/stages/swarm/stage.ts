import type { Finding } from "../../../core/finding.ts";
import type { Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { passesNow } from "../../checks/reproduction.ts";
import { changeOf, type Run, type StageRun, type StageWork } from "../../context.ts";
import { checkAndFix } from "../../findings/stage-loop.ts";
import { checkFixes } from "../gate.ts";
import { nothingToReview } from "../skip.ts";
import { fixAndConfirm } from "./confirm.ts";
import { debate, debated } from "./debate.ts";
import { takeOverEarlier } from "./earlier.ts";
import { ruleOnFixes, writeConsensus } from "./lead.ts";
import { memoryFiles } from "./memory.ts";
import { assignScopes, scan } from "./scan.ts";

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

/** The swarm's record: a new one, unless scanners have read something or are about to read this commit. */
function openSwarm({ run, stage }: StageRun, diff: readonly FileDiff[], files: readonly FileDiff[]): Swarm {
  const commit = run.workspace.head();
  const paths = new Set(files.map(({ path }) => path));
  const { swarm } = stage;
  if (swarm && (swarm.commit === commit || swarm.phase !== "assigned" || stage.findings.length > 0)) {
    swarm.unreadFiles = swarm.unreadFiles.filter((path) => paths.has(path));
    return swarm;
  }
  stage.swarm = {
    phase: "assigned",
    commit,
    scopes: [],
    generatedFiles: diff.map(({ path }) => path).filter((path) => !paths.has(path)),
    unreadFiles: [...paths],
    unfounded: 0,
    merged: 0,
    debateRounds: 0,
  };
  return stage.swarm;
}

/** Scopes, scan, debate and consensus, each with a checkpoint after it, so that each is paid for once. */
async function deliberate(at: StageRun): Promise<Swarm> {
  const { run, stage } = at;
  const diff = await diffToReview(run);
  const files = diff.filter((file) => !file.generated && !file.binary);
  const swarm = openSwarm(at, diff, files);
  const reach = async (phase: Swarm["phase"]): Promise<void> => {
    swarm.phase = phase;
    await remember(at);
    await run.checkpoint();
  };

  // On a resume, the files that nobody read are assigned again.
  const unread = new Set(swarm.unreadFiles);
  if (unread.size > 0 && !swarm.scopes.some(({ status }) => status === "pending")) {
    const unassigned = files.filter(({ path }) => unread.has(path));
    swarm.scopes.push(...(await assignScopes(at, unassigned, swarm.scopes)));
    await reach("assigned");
  }
  if (swarm.phase === "assigned") {
    if (files.length > 0) await scan(at, swarm, files);
    await reach("scanned");
  }
  const unruled = debated(stage.findings).filter((finding) => !finding.debate.ruling);
  if (swarm.phase === "scanned") {
    await debate(at, swarm, unruled, files);
    await reach("debated");
  }
  if (swarm.phase === "debated") {
    stage.summary ??= files.length > 0 ? "The scanners found nothing." : "There is no new code to read.";
    await writeConsensus(at, unruled, files);
    // A later consensus is about newly read files only. The lead has yet to judge what was pushed for older findings.
    stage.judgedCommit ??= run.workspace.head();
    swarm.consensusMethod = methodOf(stage.findings);
    if (run.record.mayCommit) await takeOverEarlier(at);
    await reach("ruled");
  }
  return swarm;
}

function methodOf(findings: readonly Finding[]): Swarm["consensusMethod"] {
  const labels = debated(findings).map((finding) => finding.debate.label);
  if (labels.length === 0) return "no_findings";
  return labels.includes("disputed") ? "conservative_fallback" : "agreement";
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
