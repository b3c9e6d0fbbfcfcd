import type { StageContext } from "../../context.ts";
import { revisePlan } from "../plan/stage.ts";

/** Builds, has the plan follow what writers said meanwhile, and builds again for a message that came too late. */
export async function buildWithSteering(context: StageContext, build: () => Promise<void>): Promise<void> {
  const { run, report, team, tree, definition } = context;
  for (;;) {
    if (!report.stage.built) await build();
    if (team.unplannedMessages().length > 0) await tree.read(() => revisePlan(context));
    if ((await team.listen(run.hasBuilderLeft(definition.name))).length === 0) return;
    report.stage.built = false;
    await run.checkpoint();
  }
}
