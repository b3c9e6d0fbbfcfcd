import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { stringify } from "yaml";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { type Files, tempDir, writeFiles } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { CLI_ENTRY } from "../support/server-process.ts";

export const RED = [200, 30, 30];
export const GREEN = [20, 120, 60];

/** Start-up is given long enough for a busy machine. */
export function settings({ app = {}, ...rest } = {}): Files {
  return { ".github/orchestrate.yml": stringify({ ...rest, app: { start_timeout_seconds: 280, ...app } }) };
}

/** A page whose colour tells in a screenshot which page it was. */
export const page = (colour: number[], text = "Shop") =>
  `<!doctype html><body style="background: rgb(${colour}); color: white"><h1>${text}</h1>`;

export async function pixelAt(path: string, left = 1270, top = 300): Promise<number[]> {
  return [...(await sharp(path).extract({ left, top, width: 1, height: 1 }).removeAlpha().raw().toBuffer())];
}

/** A person's clone, named `shop`, with these files uncommitted, and the real command line to check it with. */
export function appProject(files: Files = {}) {
  const dir = tempDir();
  const root = join(dir, "shop");
  const running = new Map();
  git(dir, "init", root);
  mkdirSync(join(dir, "tmp"));
  writeFiles(root, files);
  // Installs need this machine's registry and certificates. No model is set, since none may be needed.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(ANTHROPIC_|CLAUDE_CODE_|ORCHESTRATE_(?!BROWSER))/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), ORCHESTRATE_DATA_DIR: join(dir, "data"), TMPDIR: join(dir, "tmp") };

  function start(flags: string[] = [], cwd = root) {
    const child = spawn(process.execPath, [...CLI_ENTRY, "check", "--run", ...flags], { cwd, env });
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
    return { child, ended };
  }

  async function json(cwd = root) {
    const { status, stdout, stderr } = await start(["--json"], cwd).ended;
    if (stdout === "") throw new Error(stderr);
    return { status, stdout, stderr, ...JSON.parse(stdout) };
  }

  /** The check's result, with the log in the failure if it did not pass. */
  async function passing(cwd = root) {
    const { status, run, errors } = await json(cwd);
    if (status !== 0) throw new Error(`${JSON.stringify(run?.failures ?? errors)}\n${run?.log}`);
    return run;
  }

  function grant(grant: object, repository = "local/shop"): void {
    writeFiles(dir, { "operator.yml": stringify({ grants: [{ repository, ...grant }] }) });
    env.ORCHESTRATE_OPERATOR_FILE = join(dir, "operator.yml");
  }

  /** Every file of the clone with its content, git's own included. */
  const contents = () =>
    Object.fromEntries(
      readdirSync(root, { recursive: true, withFileTypes: true })
        .map((entry) => [join(entry.parentPath, entry.name), entry.isFile()] as const)
        .map(([path, isFile]) => [path, isFile && readFileSync(path, "base64")]),
    );

  /** What checks have left of their copies. */
  const leftovers = () =>
    readdirSync(join(dir, "data"), { recursive: true, encoding: "utf8" }).filter((path) => /checks\/./.test(path));

  async function close(): Promise<void> {
    for (const [child, ended] of running) {
      child.kill("SIGKILL");
      await ended;
    }
    await removeFolder(dir);
  }

  return { dir, root, env, start, json, passing, grant, contents, leftovers, close };
}

export type AppProject = ReturnType<typeof appProject>;
export const stepsOf = (run) => run.steps.map(({ name, detail }) => `${name}: ${detail}`);
