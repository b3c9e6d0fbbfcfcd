import { spawn } from "node:child_process";
import { parseArgs } from "node:util";
import { stringify } from "yaml";
import { issue, scripts } from "../../demo/script.ts";
import { command } from "../../test/support/commands.ts";
import { startScenario } from "../../test/support/scenario.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { shown } from "../../test/support/shown.ts";

// Runs the demo's browser stages again and again beside busy processes. Every run should give the same verdict.

const { values: flags } = parseArgs({
  options: { runs: { type: "string", default: "20" }, busy: { type: "string", default: "4" } },
});

const STAGES = [
  { name: "plan", kind: "plan" },
  { name: "backend", role: "backend", depends_on: ["plan"] },
  { name: "frontend", role: "frontend", depends_on: ["backend"] },
  { name: "ui-review", kind: "ui-review", depends_on: ["frontend"] },
  { name: "qa", kind: "qa", depends_on: ["ui-review"] },
];

/** One run on a new server, so that its install and its dev server are cold. Gives its verdict and its commits. */
async function outcomeOfRun(): Promise<string> {
  const scenario = await startScenario({ entry: [projectPath("dist/cli/main.js")] });
  try {
    const repo = scenario.repository({ folder: projectPath("examples/tasks") });
    await repo.push("main", { ".github/orchestrate/pipelines/pages.yml": stringify({ stages: STAGES }) });
    scenario.model.script(scripts);
    await command(scenario, repo, (await repo.openIssue(issue)).number, "run pages");
    const { verdict, subjects } = await shown(repo);
    return [verdict, ...subjects].join(" | ");
  } finally {
    await scenario.close();
  }
}

// Each busy process ends by itself once this one is gone.
const SPIN = "const parent = process.ppid; while (process.ppid === parent);";
const busy = Array.from({ length: Number(flags.busy) }, () => spawn(process.execPath, ["-e", SPIN]));
try {
  const outcomes: string[] = [];
  for (let run = 1; run <= Number(flags.runs); run++) {
    const started = performance.now();
    outcomes.push(await outcomeOfRun());
    console.log(`Run ${run}, ${Math.round((performance.now() - started) / 1000)} s: ${outcomes.at(-1)}`);
  }
  const distinct = new Set(outcomes).size;
  console.log(`${outcomes.length} runs beside ${busy.length} busy processes gave ${distinct} distinct outcomes.`);
  process.exitCode = distinct === 1 && outcomes[0]?.startsWith("Success") ? 0 : 1;
} finally {
  for (const child of busy) child.kill();
}
