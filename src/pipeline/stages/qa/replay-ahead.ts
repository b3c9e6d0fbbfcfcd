import type { CriterionResult } from "../../../core/stage-record.ts";
import type { Step } from "../../../core/step.ts";
import type { Uses } from "../../context.ts";
import { tryReplays, type Walk } from "./walk.ts";

const replayKey = (criterion: CriterionResult): string => `replay ${JSON.stringify(criterion)}`;

/** A criterion as a replay before its turn left it. */
interface EarlyWalk {
  criterion: CriterionResult;
  stoppedAt?: Step;
}

/** Has the criteria replayed, from the last to the first, before the final gate gets to them. */
export function replayAhead({ run, report, testbeds, blobs }: Uses<"run" | "report" | "testbeds" | "blobs">): void {
  const criteria = structuredClone(report.stage.criteria.filter(({ status }) => status !== "not-checked")).reverse();
  const filming = { redact: run.redact, films: testbeds.films };
  testbeds.spare.startOnEither(async ({ testbed, offer }) => {
    // Each attempt to start an app that never answers would take the whole time limit.
    if ((await testbed.installer.hasApp()) && !testbeds.head.apps.hasEverStarted()) return;
    const replayAll = async (walk: Walk): Promise<void> => {
      let broken = false;
      for (const criterion of structuredClone(criteria)) {
        if (broken) return;
        await offer<EarlyWalk>(replayKey(criterion), async () => {
          broken = true;
          const { stoppedAt } = await walk.replay(criterion);
          await walk.filmsStored();
          broken = false;
          return { criterion, stoppedAt };
        });
      }
    };
    await tryReplays(testbed, blobs, replayAll, filming);
  });
}

/** Undefined if no early replay of the criterion was begun on this commit, or it could not be finished. */
export function takeEarlyWalk(
  { testbeds }: Uses<"testbeds">,
  criterion: CriterionResult,
): Promise<EarlyWalk | undefined> {
  return testbeds.spare.take(replayKey(criterion));
}
