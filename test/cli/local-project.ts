import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { type Files, tempDir, writeFiles } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { edit, type Script, startModel, submit } from "../support/model/index.ts";
import { CLI_ENTRY } from "../support/server-process.ts";

export const TYPO_PLAN = {
  outcome: "plan",
  title: "Fix the typo in the README",
  summary: "One word is misspelt.",
  size: "trivial",
  criteria: ["The README says Hello"],
  other: "Fix the typo",
};

export const TYPO_AGENTS = {
  planner: submit(TYPO_PLAN),
  implementer: [edit("README.md", "Helo", "Hello"), submit({ summary: "Fixed.", commit_subject: "Fix the typo" })],
};

/** A person's clone, a data folder and a model, and the real command line to use on them. */
export async function localProject(scripts: Record<string, Script>, files: Files = { "README.md": "Helo\n" }) {
  const dir = tempDir();
  const root = join(dir, "my shop");
  const model = await startModel(scripts);
  const running = new Map();
  git(dir, "init", "--initial-branch=trunk", root);
  git(root, "config", "user.name", "maintainer");
  git(root, "config", "user.email", "maintainer@example.com");

  function commit(changes: Files, message = "Change files"): string {
    writeFiles(root, changes);
    git(root, "add", "--all");
    git(root, "commit", "-m", message);
    return git(root, "rev-parse", "HEAD");
  }

  /** In a process group of its own, as a shell would start it, so that `signal` reaches what Ctrl-C would. */
  function start(args: string[], { env = {}, cwd = root } = {}) {
    const { PATH, ORCHESTRATE_BROWSER } = process.env;
    const base = { PATH, ORCHESTRATE_BROWSER, HOME: dir, ORCHESTRATE_DATA_DIR: join(dir, "data"), ...model.env };
    const child = spawn(process.execPath, [...CLI_ENTRY, ...args], { cwd, env: { ...base, ...env }, detached: true });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    const ended = once(child, "close").then(([status]) => {
      running.delete(child);
      return { status, ...output };
    });
    running.set(child, ended);
    return { ended, signal: (name: NodeJS.Signals) => process.kill(-child.pid, name) };
  }

  async function json(args: string[], options?) {
    const { status, stdout, stderr } = await start([...args, "--json"], options).ended;
    return { exit: status, stderr, ...JSON.parse(stdout) };
  }

  /** All that is the person's own: the checked-out branch, the index and the files. */
  const state = () => ({
    head: git(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
    index: readFileSync(join(root, ".git", "index")).toString("base64"),
    status: git(root, "--no-optional-locks", "status", "--porcelain", "--ignored"),
    diff: git(root, "--no-optional-locks", "diff-index", "-p", "HEAD"),
  });

  async function close(): Promise<void> {
    for (const [child, ended] of running) {
      child.kill("SIGKILL");
      await ended;
    }
    await removeFolder(dir);
    await model.close();
  }

  commit(files, "Start the project");
  const refs = () => git(root, "for-each-ref", "--format=%(refname)").split("\n");
  const run = (args: string[], options?) => start(args, options).ended;
  return { dir, root, model, commit, start, run, json, state, refs, close, git: (...args) => git(root, ...args) };
}
