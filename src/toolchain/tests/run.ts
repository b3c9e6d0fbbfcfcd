import { randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, posix, relative } from "node:path";
import { fileURLToPath } from "node:url";
import picomatch from "picomatch";
import { onlyOnce } from "../../core/only-once.ts";
import type { CommandResult, Tree } from "../../sandbox/sandbox.ts";
import { readEvents } from "./events.ts";
import { mergeRuns, SUITE_SEPARATOR, type TestCase, type TestReport } from "./report.ts";

/** A longer log or XML file is cut, which makes its report incomplete. */
const REPORT_BYTES = 256 * 1024 * 1024;
/** The status that a shell gives for SIGKILL, as at the memory limit. */
const KILLED = 137;
const LISTING = { timeoutMs: 60_000, maxOutputBytes: 4 * 1024 * 1024 };

export interface ReportOptions {
  command: string;
  /** Where `execute` runs the command, from the repository's root. */
  directory: string;
  /** A path or glob of JUnit XML files, from `directory`. */
  junit?: string;
  coverage?: boolean;
  signal: AbortSignal;
}

const hookFiles = onlyOnce(async (): Promise<[string, Buffer][]> => {
  const folder = fileURLToPath(new URL("../../../runner-hooks", import.meta.url));
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return Promise.all(paths.map(async (path) => [relative(folder, path), await readFile(path)]));
});

/**
 * Returns the hooks' folder. It is inside `.git` where there is one, since linters and `git clean` pass that by, and is
 * called node_modules so that the repository's coverage tool does not count the hooks against its threshold.
 */
async function placeHooks(tree: Tree, coverage: boolean): Promise<string> {
  const parent = (await tree.stat(".git"))?.type === "directory" ? ".git/" : ".";
  const folder = `${parent}orchestrate-${randomUUID().slice(0, 8)}/node_modules`;
  const own = {
    ".gitignore": "*\n",
    "bin/.wrappers": "",
    "events.jsonl": "",
    "settings.json": JSON.stringify({ root: tree.root, coverage }),
  };
  const files = [...(await hookFiles()), ...Object.entries(own)];
  await Promise.all(files.map(([name, content]) => tree.writeFile(`${folder}/${name}`, content)));
  return folder;
}

/** Only files written after `marker` count, so a report that is committed or left from an earlier run does not. */
async function junitReports(tree: Tree, marker: string, options: ReportOptions): Promise<TestReport[]> {
  const { junit, directory, signal } = options;
  if (!junit) return [];
  const glob = posix.join(directory, junit).replace(/\/$/, "");
  const find = ["find", `./${picomatch.scan(glob).base}`, "-type", "f", "-newer", marker];
  const listed = (await tree.run(find, { signal, ...LISTING })).output
    .split("\n")
    .filter((line) => line.startsWith("./"));
  const matches = picomatch([glob, `${glob}/**/*.xml`], { dot: true });
  const paths = listed.map((path) => posix.normalize(path)).filter((path) => matches(path));
  const { readJunit } = await import("./junit.ts");
  const reports: TestReport[] = [];
  for (const path of paths.sort()) {
    const content = await tree.readFile(path, REPORT_BYTES);
    if (content) reports.push(readJunit(content, tree.root, directory));
  }
  return reports;
}

/** A known runner may write JUnit XML too. Its tests are then taken once, from the hooks. */
function combine(hooked: TestReport | undefined, written: TestReport[]): TestReport | undefined {
  if (written.length === 0) return hooked;
  const titleOf = ({ name }: TestCase): string => name.split(SUITE_SEPARATOR).at(-1) ?? name;
  const known = (hooked?.tests ?? []).map((test) => ({ title: titleOf(test), status: test.status }));
  const isNew = (test: TestCase): boolean =>
    !known.some(({ title, status }) => status === test.status && test.name.endsWith(title));
  const others = mergeRuns([written.flatMap((report) => report.tests.filter(isNew))]);
  return {
    tests: [...(hooked?.tests ?? []), ...others],
    loadFailures: hooked?.loadFailures.length ? hooked.loadFailures : written.flatMap((report) => report.loadFailures),
    complete: (hooked?.complete ?? true) && written.every((report) => report.complete),
    ...(hooked?.coverage && others.length === 0 && { coverage: hooked.coverage }),
  };
}

/**
 * Runs a test command in a throwaway tree, and reads the results by name. The report is undefined when no known runner
 * started. `execute` is given the command with a line of shell before it, which adds to the variables that it sets.
 * Messages are as the runner wrote them: unlike the output, they are not redacted.
 */
export async function runWithReport(
  tree: Tree,
  execute: (command: string, env: Record<string, string>) => Promise<CommandResult>,
  options: ReportOptions,
): Promise<{ result: CommandResult; report: TestReport | undefined }> {
  const folder = await placeHooks(tree, options.coverage ?? false);
  const env = { ORCHESTRATE_TEST_HOOKS: posix.join(tree.root, folder) };
  const result = await execute(`. "$ORCHESTRATE_TEST_HOOKS/enter.sh"; ${options.command}`, env);
  const log = await tree.readFile(`${folder}/events.jsonl`, REPORT_BYTES);
  const hooked = readEvents(log?.toString() ?? "", tree.root);
  const report = combine(hooked, await junitReports(tree, `${folder}/settings.json`, options));
  // A command that was stopped between two runners has not run the second.
  const wasStopped = result.timedOut || [null, KILLED].includes(result.exitCode);
  return { result, report: report && wasStopped ? { ...report, complete: false, coverage: undefined } : report };
}
