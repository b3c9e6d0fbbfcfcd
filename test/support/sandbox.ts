import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createRedactor } from "../../src/core/redact.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { readOrEmpty, removeFolder } from "../../src/sandbox/programs.ts";
import type { SandboxPolicy } from "../../src/sandbox/sandbox.ts";
import { tempDir, writeFiles } from "./folders.ts";

export function testPolicy(overrides: Partial<SandboxPolicy> = {}): SandboxPolicy {
  return {
    mode: "bubblewrap",
    allowedHosts: [],
    services: [],
    env: {},
    toolchains: [],
    memoryMb: 4096,
    processes: 512,
    hostEnv: process.env,
    ...overrides,
  };
}

/** Options for a command that is expected to end by itself. */
export function patiently(overrides = {}) {
  return { signal: new AbortController().signal, timeoutMs: 280_000, ...overrides };
}

/** A real sandbox around a new folder, `dir`. Its parent, `base`, is out of the sandbox's sight and is removed too. */
export async function temporaryTree(
  files: Record<string, string | Uint8Array> = {},
  options: { policy?: Partial<SandboxPolicy>; secrets?: string[]; shared?: string[] } = {},
) {
  const base = tempDir();
  const dir = join(base, "tree");
  await mkdir(dir);
  writeFiles(dir, files);
  const sandbox = await openSandbox({
    policy: testPolicy(options.policy),
    stateDir: join(base, "state"),
    cacheDir: join(base, "cache"),
    redact: createRedactor(options.secrets ?? []),
  }).catch(async (error) => {
    await removeFolder(base);
    throw error;
  });
  const shared = Object.fromEntries((options.shared ?? []).map((name) => [name, join(base, "shared", name)]));
  const source = { dir, shared };
  const close = async () => {
    await sandbox.close();
    await removeFolder(base);
  };
  return { tree: sandbox.tree(source), sandbox, dir, base, source, close };
}

/** Asks until the answer is truthy. The test's own time limit is the only deadline. */
export async function until<T>(ask: () => T | Promise<T>): Promise<T> {
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(20);
  }
}

/** An endless command that no other process on the machine has in its command line. */
export function uniqueSleep() {
  return `sleep ${randomInt(1e8, 1e9)}`;
}

/** The command lines on this machine that hold the text. */
export function hostProcesses(text: string) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => readOrEmpty(`/proc/${pid}/cmdline`).replaceAll("\0", " "))
    .filter((line) => line.includes(text));
}

/** Node's arguments for a script that has `fs`, `temporaryTree`, `patiently` and `until` in scope. */
export function inOwnProcess(script: string) {
  const imports = `import fs from "node:fs"; import { patiently, temporaryTree, until } from "${import.meta.url}";`;
  return ["--import", "./scripts/typescript.mjs", "--input-type=module", "-e", `${imports}\n${script}`];
}
