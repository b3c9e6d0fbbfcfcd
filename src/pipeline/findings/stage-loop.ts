import { fixLoop } from "../../core/fix-loop.ts";
import type { Fix, StageRun } from "../context.ts";
import { fixRound } from "./fix-round.ts";
import { applyWaivers, openFindings } from "./report.ts";

/** `fixLoop` for a stage: checks run beside other readers and go on the record, and a fix has the tree to itself. */
export function checkAndFix(at: StageRun, check: (at: StageRun) => Promise<void>, fix: Fix = fixRound): Promise<void> {
  const { run, stage } = at;
  return fixLoop(stage, {
    blockingSeverity: run.record.blockingSeverity,
    checkpoint: run.checkpoint,
    fix: (findings, round) => run.lock.write(() => fix(at, findings, round)),
    check: () =>
      run.lock.read(async () => {
        const commit = run.workspace.head();
        const summaryBefore = stage.summary;
        await check(at);
        run.record.waivers = (await run.host.waivers?.()) ?? run.record.waivers;
        applyWaivers(run.record);
        stage.commit = commit;
        stage.checks.push({
          afterRound: stage.rounds.length,
          commit,
          summary: stage.summary === summaryBefore ? "" : (stage.summary ?? ""),
          open: openFindings(stage.findings).map((finding) => finding.id),
        });
        run.host.progress(run.record);
      }),
  });
}
