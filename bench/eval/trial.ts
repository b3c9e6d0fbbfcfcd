import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { AGENTS_FOLDER } from "../../src/config/locations.ts";
import type { Operator } from "../../src/config/operator/operator.ts";
import { packagePath } from "../../src/config/package-root.ts";
import { Fault } from "../../src/core/fault.ts";
import { newRunRecord, type RunRecord } from "../../src/core/run-record.ts";
import { executeRun } from "../../src/pipeline/execute.ts";
import { openFolderLedger } from "../../src/store/folder/ledger.ts";
import { folderBlobs } from "../../src/store/folder/runs.ts";
import { applyChange, type Change } from "./change.ts";
import type { Trial } from "./score.ts";

const AUTHOR = { name: "Orchestrate", email: "orchestrate@localhost" };
/** Profiles are read from the default branch, so a run that is given this one argues without reproductions. */
const WORDS_ONLY = "words-only";

export interface Bench {
  /** The folder that the changes are made to. It is only read. */
  app: string;
  /** An empty folder to work in. */
  dir: string;
  operator: Operator;
  signal: AbortSignal;
}

function git({ dir, operator }: Bench, ...args: string[]): void {
  const identity = ["-c", `user.name=${AUTHOR.name}`, "-c", `user.email=${AUTHOR.email}`];
  const env = { PATH: operator.hostEnv.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", [...identity, ...args], { cwd: join(dir, "app"), env, stdio: "pipe" });
}

function commitOn(bench: Bench, branch: string, files: Map<string, string>): void {
  git(bench, "checkout", "-B", branch, "main");
  for (const [path, text] of files) writeFileSync(join(bench.dir, "app", path), text);
  git(bench, "add", "--all");
  git(bench, "commit", "-m", "Change the app");
}

/** Makes a repository of the app. */
export function prepare(bench: Bench): void {
  const root = join(bench.dir, "app");
  cpSync(bench.app, root, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) });
  git(bench, "init", "--initial-branch=main");
  git(bench, "add", "--all");
  git(bench, "commit", "-m", "Start the app");
  const builtIn = readFileSync(packagePath("agents/prosecutor.md"), "utf8");
  const profile = `${builtIn.replace(/^tools:.*$/m, "tools: read, search, glob")}\nIn this review no code can be run. Argue from the code alone.\n`;
  mkdirSync(join(root, AGENTS_FOLDER), { recursive: true });
  commitOn(bench, WORDS_ONLY, new Map([[`${AGENTS_FOLDER}/prosecutor.md`, profile]]));
}

/** Reviews one change in full, and then again from the end of the same scan, without reproductions. */
export async function tryChange(bench: Bench, change: Change): Promise<Trial> {
  const { files, sites } = applyChange(bench.app, change);
  // A change's name could give its label away.
  const branch = "change";
  commitOn(bench, branch, files);
  const start = newRunRecord({
    id: change.name,
    pipeline: "review",
    mayCommit: false,
    task: { title: "A change to review", text: change.description, requester: AUTHOR },
    git: { defaultBranch: "main", baseBranch: "main", branch },
  });
  const saved: RunRecord[] = [];
  const reproduced = await review(bench, start, saved);
  const scanned = saved.find(({ stages }) => stages[0]?.swarm?.phase === "scanned");
  if (!scanned) throw new Error(`${change.name} was reviewed without a checkpoint after its scan.`);
  const again: RunRecord = {
    ...scanned,
    id: `${change.name}-${WORDS_ONLY}`,
    status: "queued",
    git: { ...scanned.git, defaultBranch: WORDS_ONLY },
  };
  return { sites, scanned, debated: await review(bench, again, []), reproduced };
}

async function review({ dir, operator, signal }: Bench, record: RunRecord, saved: RunRecord[]): Promise<RunRecord> {
  const ended = await executeRun(record, {
    ...{ operator, signal, author: AUTHOR, repositoryName: "local/eval", trusted: true },
    remote: { url: join(dir, "app") },
    cacheDir: join(dir, "cache"),
    runDir: join(dir, "runs", record.id),
    blobs: folderBlobs(join(dir, "blobs")),
    ledger: (budgetUsd) => openFolderLedger(join(dir, `${record.id}.json`), budgetUsd),
    save: async (next) => void saved.push(structuredClone(next)),
    progress: () => undefined,
  });
  const { status, reason, stages } = ended;
  // A review that did not finish, or lost an agent, would pass for one that found less.
  const lost = stages[0]?.agents.find((agent) => agent.status === "failed" && !agent.label.startsWith("scanner"));
  const finished = status === "success" || reason?.code === "findings-open";
  if (finished && !lost && stages[0]?.swarm?.unreadFiles.length === 0) return ended;
  const message = finished ? (stages[0]?.notes.at(-1) ?? "Some files were not read.") : reason?.message;
  throw new Fault(reason?.code ?? "incomplete", `${message}`, reason?.remedy ?? "");
}
