import { mkdir, mkdtemp, realpath, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readOperator } from "../../src/config/operator/read.ts";
import { packagePath } from "../../src/config/package-root.ts";
import { Fault, messageOf, Stop } from "../../src/core/fault.ts";
import { removeFolder } from "../../src/sandbox/programs.ts";
import type { Change } from "./change.ts";
import { CHANGES } from "./changes.ts";
import { score, scoreTable, type Trial } from "./score.ts";
import type { Bench } from "./trial.ts";

const OUTPUT = "bench/output/eval.json";
/** Faults that every later change would meet too. */
const LASTING = /^(?:model-|sandbox-|cancelled$)/;

function chosen(names: string[]): Change[] {
  const unknown = names.find((name) => !CHANGES.some((change) => change.name === name));
  if (unknown === undefined) return CHANGES.filter(({ name }) => names.length === 0 || names.includes(name));
  const remedy = `Use any of: ${CHANGES.map(({ name }) => name).join(", ")}.`;
  throw new Fault("unknown-change", `There is no change named "${unknown}".`, remedy);
}

async function tryAll(bench: Bench, changes: Change[]): Promise<Map<string, Trial>> {
  const { prepare, tryChange } = await import("./trial.ts");
  prepare(bench);
  const trials = new Map<string, Trial>();
  for (const [index, change] of changes.entries()) {
    const label = `${index + 1}/${changes.length} ${change.name} (${change.bug ? "bug" : "clean"})`;
    try {
      const trial = await tryChange(bench, change);
      trials.set(change.name, trial);
      const counts = score([trial]).map(({ setup, right, reported }) => `${setup.trim()} ${right}/${reported}`);
      console.error(`${label}, right/reported: ${counts.join(", ")}`);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      console.error(`${label} is left out. ${error.message}`);
      if (LASTING.test(error.code)) break;
    }
  }
  return trials;
}

async function main(): Promise<number> {
  const changes = chosen(parseArgs({ allowPositionals: true }).positionals);
  const operator = await readOperator(process.env);
  if (!operator.model.apiKey && !operator.model.authToken && !operator.model.cloud) {
    throw new Fault("model-key", "The eval calls the real model and costs money.", "Set ANTHROPIC_API_KEY to run it.");
  }
  const stop = new AbortController();
  process.once("SIGINT", () => stop.abort(new Stop("cancelled", "It was interrupted.")));
  const dir = await realpath(await mkdtemp(join(tmpdir(), "orchestrate-eval-")));
  const bench = { app: packagePath("examples/tasks"), dir, operator, signal: stop.signal };
  const trials = await tryAll(bench, changes).finally(() => removeFolder(dir));
  if (trials.size === 0) return 1;

  const scores = score([...trials.values()]);
  await mkdir(packagePath("bench/output"), { recursive: true });
  await writeFile(packagePath(OUTPUT), JSON.stringify({ scores, trials: Object.fromEntries(trials) }, undefined, 2));
  console.log(`${scoreTable(scores)}\n\n${trials.size} of ${changes.length} changes. Every finding is in ${OUTPUT}.`);
  return trials.size === changes.length ? 0 : 1;
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(error instanceof Fault ? `${error.message} ${error.remedy}` : messageOf(error));
  return 2;
});
