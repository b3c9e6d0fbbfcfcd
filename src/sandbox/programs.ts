import { once } from "node:events";
import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import { killGroup, spawnProgram } from "./process/spawner.ts";

export { shellWords } from "./process/spawner.ts";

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
export async function runProgram(
  argv: readonly string[],
  env: Environment = { PATH: SYSTEM_PATH },
  signal?: AbortSignal,
): Promise<string> {
  signal?.throwIfAborted();
  const child = await spawnProgram(argv, { env, cwd: "/" });
  const stop = (): void => killGroup(child);
  const timer = setTimeout(stop, 600_000);
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();
  child.stdin?.destroy();
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout as Readable),
    text(child.stderr as Readable),
    once(child, "close"),
  ]).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  });
  signal?.throwIfAborted();
  if (status !== 0) throw new Error(stderr.trim() || `${argv[0]} ended with status ${status}`);
  return stdout;
}

/** Shell text that removes the folder in `$1`, also when a command has taken away permissions inside it. */
export const REMOVE_SCRIPT = 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf "$1"; }';

export async function removeFolder(folder: string): Promise<void> {
  await runProgram(["/bin/sh", "-c", REMOVE_SCRIPT, "sh", folder]);
}

/** Reads a file that may be missing: a settings file, or one in /proc whose process may have ended. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
