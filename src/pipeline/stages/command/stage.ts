import type { StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { nothingBuilt } from "../../run/skip.ts";

/** Any command, with a fix loop. */
export const work: StageWork = {
  skip: nothingBuilt,
  perform: (context) => checkAndFix(context, runCommand),
  measure: runCommand,
};

async function runCommand({ definition, checks, testbeds }: Uses<"definition" | "checks" | "testbeds">): Promise<void> {
  // The command is all that this stage does, so it cannot pass with a broken install.
  const broken = await testbeds.head.installer.install();
  if (broken) throw broken;
  await checks.run([{ purpose: "command", command: definition.command ?? "" }]);
  await checks.afterFixes();
}
