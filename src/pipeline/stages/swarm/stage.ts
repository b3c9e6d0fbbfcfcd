import type { Finding } from "../../../core/finding.ts";
import type { Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { passesNow } from "../../checks/reproduction.ts";
import { replayStandingChecks } from "../../checks/standing.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { nothingToReview } from "../../run/skip.ts";
import { fixAndConfirm } from "./confirm.ts";
import { accountFor, accountForFixes, diffToReview, filesToRead, forgetChangedFiles, whyUnread } from "./coverage.ts";
import { debate, debated } from "./debate.ts";
import { ruleOnFixes, takeOverEarlier, writeConsensus } from "./lead.ts";
import { memoryFiles } from "./memory.ts";
import { assignScopes, scan } from "./scan.ts";

type Context = Uses<"run" | "report" | "briefing" | "agents" | "tree" | "testbeds">;

export const work: StageWork = {
  skip: nothingToReview,

  readAhead: deliberateOnHead,

  async perform(context) {
    const { run, testbeds } = context;
    try {
      const swarm = await deliberateOnHead(context);
      const check = async (): Promise<void> => {
        await measure(context);
        await testbeds.spare.lendHead(ruleIfMoved(context, swarm));
        await accountForFixes(context);
        await saveNotes(context);
      };
      await checkAndFix(context, check, fixAndConfirm);
    } finally {
      if (!run.signal.aborted) await saveNotes(context);
    }
  },

  async measure(context) {
    await measure(context);
    await accountForFixes(context);
  },
  fix: fixAndConfirm,

  whyPartial: whyUnread,
};

async function deliberateOnHead(context: StageContext): Promise<Swarm> {
  const { definition, tree, testbeds } = context;
  // Before anything is spent, this shows whether the swarm's folders can be made.
  await saveNotes(context);
  return tree.read(() => testbeds.head.once(`deliberation of ${definition.name}`, () => deliberate(context)));
}

function saveNotes({ report, tree }: Uses<"report" | "tree">): Promise<void> {
  return tree.writeNotes(memoryFiles(report.stage, report.stage.swarm));
}

/** The swarm's record: a new one, unless scanners have read something or are about to read this commit. */
function openSwarm({ report, tree }: Uses<"report" | "tree">, files: readonly FileDiff[]): Swarm {
  const commit = tree.head();
  const { swarm } = report.stage;
  if (swarm && (swarm.commit === commit || swarm.phase !== "assigned" || report.stage.findings.length > 0))
    return swarm;
  report.stage.swarm = {
    phase: "assigned",
    commit,
    scopes: [],
    generatedFiles: [],
    unreadFiles: files.map(({ path }) => path),
    unfounded: 0,
    merged: 0,
    debateRounds: 0,
  };
  return report.stage.swarm;
}

/** Scopes, scan, debate and consensus, each with a checkpoint after it, so that each is paid for once. */
async function deliberate(context: Context): Promise<Swarm> {
  const { run, report, tree } = context;
  const diff = await diffToReview(context);
  const files = filesToRead(diff);
  const swarm = openSwarm(context, files);
  // That fix may have cured what was found so far, but not what is found after it, so the ruling comes first.
  if ((await forgetChangedFiles(context, swarm)) && swarm.phase === "ruled") {
    await runReproductions(context);
    await ruleIfMoved(context, swarm);
    report.stage.judgedCommit = tree.head();
  }
  accountFor(swarm, diff);
  const reach = async (phase: Swarm["phase"]): Promise<void> => {
    swarm.phase = phase;
    await saveNotes(context);
    await run.checkpoint();
  };

  // On a resume, the files that nobody read are assigned again.
  const unassigned = files.filter(({ path }) => swarm.unreadFiles.includes(path));
  if (unassigned.length > 0 && !swarm.scopes.some(({ status }) => status === "pending")) {
    swarm.scopes.push(...(await assignScopes(context, unassigned, swarm.scopes)));
    await reach("assigned");
  }
  if (swarm.phase === "assigned") {
    if (files.length > 0) await scan(context, swarm, files);
    await reach("scanned");
  }
  const unruled = debated(report.stage.findings).filter((finding) => !finding.debate.ruling);
  if (swarm.phase === "scanned") {
    await debate(context, swarm, unruled, files);
    await reach("debated");
  }
  if (swarm.phase === "debated") {
    report.stage.summary ??= files.length > 0 ? "The scanners found nothing." : "There is no new code to read.";
    await writeConsensus(context, unruled, files);
    // A later consensus is about newly read files only. The lead has yet to judge what was pushed for older findings.
    report.stage.judgedCommit ??= tree.head();
    swarm.consensusMethod = methodOf(report.stage.findings);
    if (run.record.mayCommit) await takeOverEarlier(context);
    await reach("ruled");
  }
  return swarm;
}

async function ruleIfMoved(context: Context, swarm: Swarm): Promise<void> {
  const { report, tree } = context;
  const moved = report.stage.judgedCommit !== tree.head();
  if (moved && debated(report.openFindings()).length > 0) await ruleOnFixes(context, swarm);
}

function methodOf(findings: readonly Finding[]): Swarm["consensusMethod"] {
  const labels = debated(findings).map((finding) => finding.debate.label);
  if (labels.length === 0) return "no_findings";
  return labels.includes("disputed") ? "conservative_fallback" : "agreement";
}

/** The standing checks, and the suite and the reproductions once there is something for them to say. */
async function measure(context: StageContext): Promise<void> {
  await context.checks.afterFixes();
  await replayStandingChecks(context);
  await runReproductions(context);
}

async function runReproductions({ report, tree, testbeds }: Context): Promise<void> {
  if (report.stage.swarm?.commit === tree.head()) return;
  for (const finding of debated(report.stage.findings)) {
    const { label, reproduction } = finding.debate;
    if (label !== "proved" || !reproduction) continue;
    if (!(await passesNow(testbeds.head, reproduction)) && finding.status === "fixed") {
      Object.assign(finding, { status: "open", resolution: "Its reproduction fails again." });
    }
  }
}
