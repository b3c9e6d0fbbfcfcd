import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { judge, medians, printTable, repeated, seconds, whole } from "./figures.ts";
import { faultyApp, TYPO } from "./small-tasks.ts";
import { type TracedRun, withServer } from "./traced-run.ts";

const filesIn = (caches: string, pattern: RegExp): string[] =>
  readdirSync(caches, { recursive: true, encoding: "utf8" })
    .map((path) => join(caches, path))
    .filter((path) => pattern.test(path) && statSync(path).isFile());

/** Each with when it was created, since git touches an object that it meets again. */
function gitObjects(caches: string): string[] {
  return filesIn(caches, /clone\.git\/objects\//).map((path) => `${path} ${statSync(path).birthtimeMs}`);
}

/** How many packages npm has fetched since this was last asked, by its own logs. */
function takeDownloads(caches: string): number {
  const logs = filesIn(caches, /\/npm\/_logs\//);
  const text = logs.map((path) => readFileSync(path, "utf8")).join("\n");
  for (const path of logs) rmSync(path);
  return text.match(/ http fetch GET 200 \S+\.tgz .*\(cache miss\)/g)?.length ?? 0;
}

function figuresOf({ wallMs, spans }: TracedRun) {
  const install = spans.find(({ name }) => name === "npm ci");
  return { firstCall: spans.find(({ kind }) => kind === "model").start, install: install.end - install.start, wallMs };
}

/** The same typo, in one issue after another of one repository. */
export function warmStart(repeats: number): Promise<void> {
  return withServer(async (bench) => {
    const repo = await faultyApp(bench, "README.md");
    const caches = join(bench.scenario.dataDir, "caches");
    const cold = figuresOf(await bench.run(repo, TYPO));
    const [objects, downloaded] = [gitObjects(caches), takeDownloads(caches)];
    let again = 0;
    const later = await repeated(repeats, async () => {
      const run = await bench.run(repo, TYPO);
      again += takeDownloads(caches);
      return run;
    });
    const warm = medians(later.map(figuresOf));
    const kept = gitObjects(caches).filter((file) => objects.includes(file)).length;
    printTable([
      ["A typo", "First model call", "Install", "Whole run"],
      ["First run", ...Object.values(cold).map(seconds)],
      ["Later runs", ...Object.values(warm).map(seconds)],
    ]);
    judge(`A later run calls the model after ${whole(warm.firstCall)} ms`, "within 2 s", warm.firstCall <= 2000);
    judge(
      `Later runs keep ${kept} of the clone's ${objects.length} object files`,
      "all",
      kept > 0 && kept === objects.length,
    );
    judge(`They download ${again} packages, and the first ${downloaded}`, "none", downloaded > 0 && again === 0);
  });
}
