import { readdirSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { readOrEmpty } from "../programs.ts";
import type { SandboxPolicy } from "../sandbox.ts";

export type Limits = Pick<SandboxPolicy, "memoryMb" | "processes">;

/** The first process of a command's PID namespace. The kernel ends all the others with it. */
export interface Init {
  /** Its id in the holder's PID namespace. */
  pid: string;
  /** Its folder in /proc, as this process reaches it. */
  path: string;
  namespace: string;
}

/** Reads what bubblewrap writes to `--info-fd`. */
export function parseInit(info: string, holderProc: string): Init | undefined {
  const pid = /"child-pid": (\d+)\D/.exec(info)?.[1];
  const namespace = /"pid-namespace": (\d+)\D/.exec(info)?.[1];
  return pid && namespace ? { pid, path: `${holderProc}/${pid}`, namespace: `pid:[${namespace}]` } : undefined;
}

/** The kernel's own limit counts threads, of which Node has a dozen and Chromium a hundred. */
export function threadLimit(limits: Limits): number {
  return Math.max(1024, limits.processes * 8);
}

/**
 * Measures a command from outside. Limits on address space would be simpler, but V8 and Chromium reserve many
 * gigabytes that they never touch, and the kernel exempts root from its limit on processes.
 */
export async function exceededLimit(init: Init, limits: Limits): Promise<string | undefined> {
  const processes = processesOf(init);
  if (processes.length > limits.processes) return `running more than ${limits.processes} processes`;
  const statuses = processes.map((path) => readOrEmpty(`${path}/status`));
  if (sum(statuses, /^Threads:\s+(\d+)/gm) >= threadLimit(limits)) return `running ${threadLimit(limits)} threads`;
  const limitKb = limits.memoryMb * 1024;
  if (sum(statuses, /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm) <= limitKb) return undefined;
  // The quick sum above counts a page once for each process that shares it.
  const shares = await Promise.all(processes.map((path) => readFile(`${path}/smaps_rollup`, "utf8").catch(() => "")));
  const exact = shares.map((share, index) => (share.includes("Pss_Anon") ? share : (statuses[index] ?? "")));
  const usedKb = sum(exact, /^(?:Pss_Anon|Pss_Shmem|SwapPss|RssAnon|RssShmem|VmSwap):\s+(\d+)/gm);
  return usedKb > limitKb ? `using more than ${limits.memoryMb} MB of memory` : undefined;
}

/** An init turns into a zombie only after the rest of its namespace is gone. */
export function isAlive(init: Init): boolean {
  return /^State:\s+[^ZX\s]/m.test(readOrEmpty(`${init.path}/status`));
}

export async function waitForExit(init: Init): Promise<void> {
  const deadline = performance.now() + 10_000;
  while (isAlive(init) && performance.now() < deadline) await sleep(2);
}

function processesOf(init: Init): string[] {
  const proc = `${init.path}/root/proc`;
  try {
    // Until bubblewrap has changed its root, this is still the holder's /proc.
    if (readlinkSync(`${proc}/1/ns/pid`) !== init.namespace) return [];
    return readdirSync(proc).flatMap((name) => (/^\d+$/.test(name) ? [`${proc}/${name}`] : []));
  } catch {
    return [];
  }
}

function sum(texts: string[], pattern: RegExp): number {
  return texts.flatMap((text) => [...text.matchAll(pattern)]).reduce((total, match) => total + Number(match[1]), 0);
}
