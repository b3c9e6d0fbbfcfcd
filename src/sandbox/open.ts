import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onlyOnce } from "../core/only-once.ts";
import { createRedactor } from "../core/redact.ts";
import { openBubblewrap } from "./bubblewrap/open.ts";
import { assertToolchains } from "./environment/node.ts";
import { assertValidCommand, ProcessSet, placeShared, SandboxTree, type TreeParts } from "./files/tree.ts";
import { removeFolder, requireProgram, SYSTEM_PATH } from "./programs.ts";
import type { Sandbox, SandboxOptions, SandboxPolicy, ScratchTree, TreeSource } from "./sandbox.ts";
import { openUnconfined } from "./unconfined.ts";

export async function openSandbox(given: SandboxOptions): Promise<Sandbox> {
  const { policy, redact } = given;
  assertToolchains(policy.toolchains);
  assertValidCommand(["sh"], policy.env);
  const options = { ...given, stateDir: resolve(given.stateDir), cacheDir: resolve(given.cacheDir) };
  await mkdir(options.cacheDir, { recursive: true });
  await mkdir(options.stateDir, { recursive: true });
  // Use a new subfolder, since a crashed sandbox may have left files in `stateDir`.
  const stateDir = await realpath(await mkdtemp(join(options.stateDir, "s")));

  const steps = [() => removeFolder(options.stateDir)];
  const close = onlyOnce(async () => {
    for (let step = steps.pop(); step; step = steps.pop()) await step();
  });
  const open = policy.mode === "none" ? openUnconfined : openBubblewrap;
  const backend = await open({ ...options, stateDir }, (step) => steps.push(step)).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const running = new ProcessSet();
  const preparing = new Set<Promise<unknown>>();
  /** Closing waits for work that is still writing to the sandbox's folder. */
  const prepare = async <T>(work: () => Promise<T>): Promise<T> => {
    running.assertOpen();
    const promise = work();
    preparing.add(promise);
    return promise.finally(() => preparing.delete(promise));
  };
  const partsFor = ({ dir, shared = {} }: TreeSource): TreeParts => {
    const folders = Object.entries(shared).map(([name, folder]) => [name, resolve(folder)]);
    const source = { dir: resolve(dir), shared: Object.fromEntries(folders) };
    return { backend, source, hostDir: source.dir, owners: [running], redact };
  };

  return {
    configure: (project) => {
      assertValidCommand(["sh"], project.env);
      return prepare(() => backend.configure(project));
    },
    tree: (source) => new SandboxTree(partsFor(source)),
    scratch: (source) => prepare(() => openScratch(partsFor(source), stateDir, prepare)),
    browserWrapper: (executable) => prepare(() => backend.browserWrapper(executable)),
    listeningPorts: backend.listeningPorts,
    blockedHosts: backend.blockedHosts,
    unreachableHosts: backend.unreachableHosts,
    close: onlyOnce(async () => {
      await Promise.allSettled([running.close(), ...preparing]);
      await close();
    }),
  };
}

/** Runs one command in a sandbox. Throws a `Fault` that names the fix when this machine cannot run it. */
export async function checkSandbox(policy: SandboxPolicy): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), "orchestrate-check-"));
  try {
    const redact = createRedactor(Object.values(policy.env));
    const sandbox = await openSandbox({ policy, stateDir: join(dir, "state"), cacheDir: join(dir, "cache"), redact });
    try {
      const options = { signal: new AbortController().signal, timeoutMs: 120_000 };
      await sandbox.tree({ dir: join(dir, "cache") }).run(["true"], options);
    } finally {
      await sandbox.close();
    }
  } finally {
    await removeFolder(dir);
  }
  const path = [...policy.toolchains.map((folder) => join(folder, "bin")), policy.hostEnv.PATH, SYSTEM_PATH].join(":");
  requireProgram("git", "git", path);
  requireProgram("rg", "ripgrep", path);
}

async function openScratch(
  parts: TreeParts,
  stateDir: string,
  track: (work: () => Promise<void>) => Promise<void>,
): Promise<ScratchTree> {
  const { backend, source, owners } = parts;
  await placeShared(source.dir, source.shared ?? {}, backend.sharesBy);
  const folder = await mkdtemp(join(stateDir, "scratch-"));
  const { dir, hostDir, release } = await backend.scratch(source.dir, folder).catch(async (error: unknown) => {
    await removeFolder(folder);
    throw error;
  });
  const own = new ProcessSet();
  const tree = new SandboxTree({ ...parts, source: { ...source, dir }, hostDir, owners: [...owners, own] });
  const dispose = onlyOnce(async () => {
    await own.close();
    // Removing many files takes seconds. What this leaves goes with the sandbox's folder.
    track(release).catch(() => undefined);
  });
  return Object.assign(tree, { dispose });
}
