import { spawn } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { loadavg } from "node:os";
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { stringify } from "yaml";
import { issue, scripts } from "../../demo/script.ts";
import { messageOf } from "../../src/core/fault.ts";
import { command } from "../../test/support/commands.ts";
import { startScenario } from "../../test/support/scenario.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { shown } from "../../test/support/shown.ts";

// Runs the demo's browser stages again and again beside busy processes. Every run should give the same verdict.

const { values: flags } = parseArgs({
  options: {
    runs: { type: "string", default: "20" },
    busy: { type: "string", default: "4" },
    together: { type: "string", default: "1" },
  },
});
const [runs = 0, busyCount = 0, together = 0] = [flags.runs, flags.busy, flags.together].map(Number);
if (![runs - 1, busyCount, together - 1].every((count) => Number.isInteger(count) && count >= 0)) {
  throw new Error("--runs and --together take a whole number from 1, and --busy one from 0.");
}
const OUTPUT = projectPath("bench/output/steady");

const STAGES = [
  { name: "plan", kind: "plan" },
  { name: "backend", role: "backend", depends_on: ["plan"] },
  { name: "frontend", role: "frontend", depends_on: ["backend"] },
  { name: "ui-review", kind: "ui-review", depends_on: ["frontend"] },
  { name: "qa", kind: "qa", depends_on: ["ui-review"] },
];

/** One run on a new server, so that its install and its dev server are cold. Gives its verdict, stages and commits. */
async function outcomeOfRun(number: number): Promise<string> {
  const scenario = await startScenario({
    scripts,
    model: { keepRequests: false },
    entry: [projectPath("dist/cli/main.js")],
    through: ["setsid"],
  });
  try {
    const repo = scenario.repository({ folder: projectPath("examples/tasks") });
    await repo.push("main", { ".github/orchestrate/pipelines/pages.yml": stringify({ stages: STAGES }) });
    await command(scenario, repo, (await repo.openIssue(issue)).number, "run pages");
    const { verdict, stages, history, status, uiReview } = shown(repo);
    await writeFile(`${OUTPUT}/${number}.txt`, `${status}\n\n${uiReview}\n`);
    return [verdict, ...Object.entries(stages).map((stage) => stage.join(" ")), ...history].join(" | ");
  } finally {
    await writeFile(`${OUTPUT}/${number}.log`, `${scenario.server.output}\n`);
    await scenario.close();
  }
}

async function timedRun(number: number): Promise<string> {
  const started = performance.now();
  const outcome = await outcomeOfRun(number).catch((error: unknown) => `Did not end: ${messageOf(error)}`);
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(`Run ${number}, ${seconds} s, load average ${loadavg()[0]?.toFixed(0)}: ${outcome}`);
  return outcome;
}

await mkdir(OUTPUT, { recursive: true });
console.log(`Each run's comments and log go to ${OUTPUT}.`);
// Linux may share the processor out by session, so each server and each busy process has its own, as Chromium does.
// They then get no Ctrl-C. The servers are ended on exit, and a busy process ends by itself once this one is gone.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const SPIN = "const parent = process.ppid; while (process.ppid === parent);";
const busy = Array.from({ length: busyCount }, () => spawn(process.execPath, ["-e", SPIN], { detached: true }));
try {
  const numbers = Array.from({ length: runs }, (_, index) => index + 1);
  const outcomes = await pLimit(together).map(numbers, timedRun);
  const distinct = new Set(outcomes).size;
  console.log(
    `${runs} runs, ${together} at a time, beside ${busyCount} busy processes: ${distinct} distinct outcomes.`,
  );
  process.exitCode = distinct === 1 && outcomes[0]?.startsWith("Success") ? 0 : 1;
} finally {
  for (const child of busy) child.kill();
}
