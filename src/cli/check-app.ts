import { mkdir, mkdtemp, readdir, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { Operator } from "../config/operator/operator.ts";
import { Fault, Stop } from "../core/fault.ts";
import { createRedactor } from "../core/redact.ts";
import { oneLine, present, printable } from "../report/format.ts";
import { removeFolder } from "../sandbox/programs.ts";
import { blockedHostsNote } from "../testbed/route-fault.ts";
import { type TrialOptions, type TrialResult, type TrialStep, trialStart } from "../testbed/trial-start.ts";
import { commitWorkingFiles, findLocalRepository, listWorkingFiles, NAMELESS_AUTHOR } from "../workspace/local.ts";
import { openRepository } from "../workspace/repository.ts";
import type { Repository } from "../workspace/workspace.ts";
import type { Checked } from "./check-report.ts";
import { localName, localRuns } from "./local/project.ts";
import { watchForStop } from "./local/stop-signal.ts";

const LOG_LINES = 60;
const ENV_FILE = /^\.(env(\.(local|development|development\.local))?|dev\.vars)$/;
const DOING: Readonly<Record<TrialStep["name"], string>> = {
  tool: "Supplying",
  install: "Installing",
  restore: "Restoring",
  service: "Starting",
  setup: "Setting up",
  dev: "Starting",
  login: "Logging in",
  open: "Opening",
  check: "Checking",
  test: "Testing",
};

/** The `run` of `check --run --json`. Its fields are public: add to them, and change none. */
export interface AppCheck extends Omit<TrialResult, "url" | "screenshot"> {
  ok: boolean;
  url: string | null;
  /** The picture's path. */
  screenshot: string | null;
}

/** Tries the app of the working tree, and says each step on standard error. */
export async function checkApp(checked: Checked, operator: Operator): Promise<AppCheck> {
  const { url, screenshot, ...rest } = await tryWorkingTree(checked, operator).catch((error: unknown): TrialResult => {
    const fault = error instanceof Stop ? new Fault(error.kind, error.message, "Run the check again.") : error;
    if (!(fault instanceof Fault)) throw fault;
    const { code, message, remedy, log = "" } = fault;
    return { steps: [], failures: [{ code, message, remedy }], log, notes: [], blockedHosts: [] };
  });
  const path = screenshot && join(await mkdtemp(join(tmpdir(), "orchestrate-check-")), "screenshot.png");
  if (path) await writeFile(path, screenshot);
  return { ok: rest.failures.length === 0, url: url ?? null, screenshot: path ?? null, ...rest };
}

async function tryWorkingTree({ root, config: { settings } }: Checked, operator: Operator): Promise<TrialResult> {
  const result = await withWorkingCopy(root, operator, (copy) => trialStart({ ...copy, settings }));
  const leftOut = await ignoredEnvFiles(root, settings.app.directory, operator);
  const notes = leftOut.map(
    (path) => `Git ignores ${path}, so a run does not have it. Put test values in \`app.env\`.`,
  );
  return { ...result, notes: [...notes, ...result.notes] };
}

/** Commits the working tree to a temporary repository for trials, whose steps are shown on standard error. */
export async function withWorkingCopy<T>(
  root: string,
  operator: Operator,
  work: (copy: Omit<TrialOptions, "settings">, workDir: string) => Promise<T>,
): Promise<T> {
  const { hostEnv } = operator;
  const local = await findLocalRepository(root, hostEnv);
  const { cacheDir } = await localRuns(operator, local.root);
  const workDir = await newWorkDir(join(cacheDir, "checks"), operator.runTimeLimitMs);
  const { signal, close } = watchForStop(operator.runTimeLimitMs, () => process.stderr.write("Stopping.\n"));
  const say = (label: string, text: string): void =>
    void process.stderr.write(`${label.padEnd(10)}  ${printable(oneLine(text))}\n`);
  let repository: Repository | undefined;
  try {
    const remote = { url: join(workDir, "source.git") };
    await commitWorkingFiles(root, remote.url, hostEnv);
    const folders = { cacheDir: join(workDir, "clone"), runDir: join(workDir, "run") };
    const redact = createRedactor(operator.secrets);
    repository = await openRepository({ remote, ...folders, author: NAMELESS_AUTHOR, hostEnv, redact, signal });
    const commit = await repository.fetch("HEAD");
    if (!commit) throw new Error("The copy of the working tree has no commit.");
    let since = Date.now();
    return await work(
      {
        ...{ repository, commit, operator, cacheDir, signal, repositoryName: localName(local.root) },
        onStep({ name, detail }) {
          since = Date.now();
          say(DOING[name], detail);
        },
        onProgress(output) {
          const last =
            output
              .trimEnd()
              .split(/[\r\n]/)
              .at(-1) ?? "";
          say("", `${Math.round((Date.now() - since) / 1000)} s  ${last.trim().slice(0, 100)}`);
        },
      },
      workDir,
    );
  } finally {
    await repository?.close();
    await removeFolder(workDir);
    close();
  }
}

/** The usual reason why an app starts for its developer and not in a run. */
async function ignoredEnvFiles(root: string, directory: string, { hostEnv }: Operator): Promise<string[]> {
  const found: string[] = [];
  for (const folder of new Set([".", directory])) {
    const names = await readdir(join(root, folder)).catch((): string[] => []);
    found.push(...names.filter((name) => ENV_FILE.test(name)).map((name) => posix.join(folder, name)));
  }
  const copied = new Set(found.length > 0 ? await listWorkingFiles(root, hostEnv) : []);
  return found.filter((path) => !copied.has(path));
}

/** A folder that has outlived the time limit is that of a check that was killed, and is removed. */
async function newWorkDir(parent: string, timeLimitMs: number): Promise<string> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  for (const name of await readdir(parent)) {
    const info = await stat(join(parent, name)).catch(() => undefined);
    if (info && Date.now() - info.mtimeMs > 2 * timeLimitMs) await removeFolder(join(parent, name));
  }
  return mkdtemp(join(parent, "check-"));
}

/** The end of each command's output, so that a long test run does not push the app's own error out. */
function logEnds(log: string): string[] {
  const outputs = log.trimEnd().split(/\n\n(?=\$ )/);
  const room = Math.max(Math.floor(LOG_LINES / outputs.length), LOG_LINES / 3);
  return outputs.flatMap((output) => {
    const [first = "", ...rest] = output.split("\n");
    const cut = rest.length > room ? [`(${rest.length - room} more lines, which --json has)`] : [];
    return [first, ...cut, ...rest.slice(-room)];
  });
}

/** The log first, so that what went wrong is last, where the eye lands. */
export function appCheckText({ ok, url, screenshot, failures, log, notes, blockedHosts }: AppCheck): string {
  const facts = present([url && `Address     ${url}, inside the sandbox`, screenshot && `Screenshot  ${screenshot}`]);
  const sections = present([
    !ok && log !== "" && ["Log", ...logEnds(log).map((line) => `  ${line}`.trimEnd())].join("\n"),
    facts.join("\n"),
    present([...notes, blockedHosts.length > 0 && blockedHostsNote(blockedHosts)])
      .map((note) => `note: ${oneLine(note)}`)
      .join("\n"),
    failures.map(({ message, remedy }) => `error: ${oneLine(message)} ${remedy}`).join("\n"),
    ok && "The app is ready for a run.",
  ]);
  return printable(sections.join("\n\n"));
}
