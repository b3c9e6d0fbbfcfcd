import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { judge, medians, printTable, repeated, seconds, whole } from "./figures.ts";
import { faultyApp, TYPO } from "./small-tasks.ts";
import { type TracedRun, withServer } from "./traced-run.ts";

/** Git's objects and npm's package contents, each with when it was created. Git touches an object that it meets again. */
function downloads(caches: string): string[] {
  return readdirSync(caches, { recursive: true, encoding: "utf8" })
    .filter((path) => /clone\.git\/objects\/|\/content-v2\//.test(path) && statSync(join(caches, path)).isFile())
    .map((path) => `${path} ${statSync(join(caches, path)).birthtimeMs}`);
}

function figuresOf({ wallMs, spans }: TracedRun) {
  const install = spans.find(({ name }) => name === "npm ci");
  return { firstCall: spans.find(({ kind }) => kind === "model").start, install: install.end - install.start, wallMs };
}

/** The same typo, in one issue after another of one repository. */
export function warmStart(repeats: number): Promise<void> {
  return withServer(0, async (bench) => {
    const repo = await faultyApp(bench, "README.md");
    const caches = join(bench.scenario.dataDir, "caches");
    const cold = figuresOf(await bench.run(repo, TYPO));
    const first = new Set(downloads(caches));
    const warm = medians((await repeated(repeats, () => bench.run(repo, TYPO))).map(figuresOf));
    const again = downloads(caches).filter((file) => !first.has(file) && file.includes("/content-v2/")).length;
    const kept = downloads(caches).filter((file) => first.has(file)).length;
    printTable([
      ["A typo", "First model call", "Install", "Whole run"],
      ["First run", ...Object.values(cold).map(seconds)],
      ["Later runs", ...Object.values(warm).map(seconds)],
    ]);
    judge(`A later run calls the model after ${whole(warm.firstCall)} ms`, "within 2 s", warm.firstCall <= 2000);
    judge(
      `It keeps ${kept} of the ${first.size} cached git objects and packages, and downloads ${again} packages`,
      "all, and none",
      first.size > 0 && kept === first.size && again === 0,
    );
  });
}
