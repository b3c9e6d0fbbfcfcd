import { issue, scripts } from "../../demo/script.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { judge, printTable, whole } from "./figures.ts";
import { BUG, faultyApp, TYPO } from "./small-tasks.ts";
import { inputTokens } from "./tokens.ts";
import { type TracedRun, withServer } from "./traced-run.ts";

const conversationsOf = ({ requests }: TracedRun): number =>
  requests.filter(({ turn, ask }) => turn + ask === 0).length;

/** The scripts fix these counts, so each task is run once. */
export async function effort(): Promise<void> {
  const runs = await withServer(async (bench) => ({
    Typo: await bench.run(await faultyApp(bench, "README.md"), TYPO),
    Bug: await bench.run(await faultyApp(bench, "server/store.js"), BUG),
    Feature: await bench.run(bench.scenario.repository({ folder: projectPath("examples/tasks") }), {
      ...issue,
      scripts,
    }),
  }));
  printTable([
    ["Task", "Conversations", "Model calls", "Input tokens"],
    ...Object.entries(runs).map(([name, run]) => [
      name,
      ...[conversationsOf(run), run.requests.length, inputTokens(run.requests)].map(whole),
    ]),
  ]);
  const typo = conversationsOf(runs.Typo);
  judge(`A typo takes ${typo} conversations`, "at most 2", typo <= 2);
}
