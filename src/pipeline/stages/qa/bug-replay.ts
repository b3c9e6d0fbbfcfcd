import { announce, type StageRun } from "../../context.ts";
import { tryReplays } from "./replay.ts";

/** For a bug that no test reproduced: steps that pass on the head and fail on the base are evidence of the same kind. */
export async function reproduceByReplay(at: StageRun): Promise<void> {
  const { run, stage } = at;
  const reproduce = run.record.stages.find(({ kind, status }) => kind === "reproduce" && status === "passed");
  // In a follow-up, the base is older than the bug.
  if (!reproduce || reproduce.reproduction || run.record.git.base !== reproduce.commit) return;
  announce(at, "replaying the steps on the base");
  // If the base does not run, the bug stays "not reproduced".
  await tryReplays(run, await run.baseTestbed(), async (walk) => {
    for (const passed of stage.criteria.filter(({ status }) => status === "passed")) {
      const onBase = structuredClone(passed);
      const { stoppedAt } = await walk.replay(onBase);
      // A click on something that only the fix added says nothing about the bug.
      if (stoppedAt?.action !== "expect" && stoppedAt?.action !== "command") continue;
      reproduce.summary = `Reproduced by replay: the steps for "${passed.criterion}" fail on the base and pass now. ${onBase.note}`;
      return;
    }
  });
}
