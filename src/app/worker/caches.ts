import { randomUUID } from "node:crypto";
import { readdir, rename, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../core/fault.ts";
import { removeFolder, runProgram } from "../../sandbox/programs.ts";

export interface CacheLimits {
  keepCacheDays: number;
  /** Of all the caches in one data folder. */
  cacheBytes: number;
}

interface Cache {
  name: string;
  usedAt: number;
  bytes: number;
}

const DOOMED = "removing-";

/** Removes the caches that have gone unused for too long, and then the least recently used until the rest fit. */
export async function pruneCaches(
  folder: string,
  { keepCacheDays, cacheBytes }: CacheLimits,
  isInUse: (name: string) => Promise<boolean>,
): Promise<void> {
  const caches: Cache[] = [];
  for (const name of await readdir(folder)) {
    if (name.startsWith(DOOMED)) await removeFolder(join(folder, name));
    else caches.push(...((await measure(folder, name).catch(unlessGone)) ?? []));
  }
  let total = caches.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { name, usedAt, bytes } of caches.sort((a, b) => a.usedAt - b.usedAt)) {
    const mayStay = total <= cacheBytes && Date.now() - usedAt <= keepCacheDays * 86_400_000;
    if (mayStay || (await isInUse(name))) continue;
    // Moved aside first, so that no run finds half a clone, even after a crash.
    const doomed = join(folder, DOOMED + randomUUID());
    await rename(join(folder, name), doomed).catch(unlessGone);
    await removeFolder(doomed);
    total -= bytes;
  }
}

async function measure(folder: string, name: string): Promise<Cache[]> {
  const { mtimeMs } = await stat(join(folder, name));
  // It fails when a run deletes a file meanwhile, and still gives the total.
  const kilobytes = await runProgram(["/bin/sh", "-c", 'du -sk "$1" || true', "sh", join(folder, name)]);
  return [{ name, usedAt: mtimeMs, bytes: (Number.parseInt(kilobytes, 10) || 0) * 1024 }];
}

/** Another worker on the machine may be pruning too. */
function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}
