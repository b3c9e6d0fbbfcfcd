import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";

export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Skips relative entries of the PATH: the current folder may be an untrusted checkout. */
export function findProgram(name: string, path: string | undefined): string | undefined {
  return (path ?? SYSTEM_PATH)
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function requireProgram(name: string, systemPackage: string, path: string | undefined): string {
  const found = findProgram(name, path);
  if (found) return found;
  throw new Fault(
    "sandbox-program-missing",
    `The sandbox needs the program ${name}, which is not on the PATH.`,
    `Install the system package ${systemPackage}. For a repository that you trust, ORCHESTRATE_SANDBOX=none runs without a sandbox.`,
    { reach: "run" },
  );
}

/** Runs one of the host's own programs, never a repository's, and gives its standard output. */
export function runProgram(
  argv: readonly string[],
  env: Environment = { PATH: SYSTEM_PATH },
  signal?: AbortSignal,
): Promise<string> {
  const [program = "", ...args] = argv;
  return new Promise((resolve, reject) => {
    execFile(program, args, { env, cwd: "/", timeout: 600_000, signal }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || error.message, { cause: error })) : resolve(stdout),
    );
  });
}

/** Shell text that removes the folder in `$1`, also when a command has taken away permissions inside it. */
export const REMOVE_SCRIPT = 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf "$1"; }';

export async function removeFolder(folder: string): Promise<void> {
  await runProgram(["/bin/sh", "-c", REMOVE_SCRIPT, "sh", folder]);
}

export function shellWords(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

/** Reads a file that may be missing: a settings file, or one in /proc whose process may have ended. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
