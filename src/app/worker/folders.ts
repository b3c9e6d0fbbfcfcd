import { randomUUID } from "node:crypto";
import { mkdir, readdir, rename, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { unlessAbsent } from "../../core/fault.ts";
import { removeFolder, runProgram } from "../../sandbox/programs.ts";
import { announcePresence } from "../../store/presence.ts";
import type { Lease } from "../../store/sql/leases.ts";
import type { StoredRun } from "../../store/thread-store.ts";

type Attempt = Lease & Pick<StoredRun, "origin">;

/** A worker's part of the data folder, which other workers on the machine may share. */
export interface Folders {
  /** The path under which one attempt at a run keeps everything. */
  ofAttempt(run: Attempt): string;
  /** Makes the attempt's folder and its repository's cache, which is in use for as long as that folder is there. */
  prepare(run: Attempt): Promise<{ runDir: string; cacheDir: string }>;
  /** Removes what dead workers left, and the caches beyond the limits. */
  sweep(limits: CacheLimits): Promise<void>;
  close(): Promise<void>;
}

export async function openFolders(dataDir: string): Promise<Folders> {
  const work = join(dataDir, "work");
  const caches = join(dataDir, "caches");
  const presence = await announcePresence(join(dataDir, "workers"));
  await Promise.all([make(work), make(caches)]);
  const ofAttempt = ({ id, lease, origin }: Attempt): string =>
    join(work, presence.id, `${origin.place.repositoryId}-${id}-${lease}`);
  const isInUse = async (repositoryId: string): Promise<boolean> => {
    const attempts = await Promise.all((await readdir(work)).map((id) => readdir(join(work, id)).catch(() => [])));
    return attempts.flat().some((name) => name.startsWith(`${repositoryId}-`));
  };
  return {
    ofAttempt,
    async prepare(run): Promise<{ runDir: string; cacheDir: string }> {
      const runDir = await make(join(ofAttempt(run), "run"));
      const cacheDir = await make(join(caches, String(run.origin.place.repositoryId)));
      await utimes(cacheDir, new Date(), new Date());
      return { cacheDir, runDir };
    },
    async sweep(limits): Promise<void> {
      // List the folders before the workers, since a worker announces itself before it makes its folder.
      const names = await readdir(work);
      const living = [presence.id, ...(await presence.others())];
      for (const name of names.filter((id) => !living.includes(id))) await removeFolder(join(work, name));
      await pruneCaches(caches, limits, isInUse);
    },
    close: () => removeFolder(join(work, presence.id)).finally(() => presence.close()),
  };
}

async function make(path: string): Promise<string> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  return path;
}

interface CacheLimits {
  keepCacheDays: number;
  /** Of all the caches in one data folder. */
  cacheBytes: number;
}

interface Cache {
  name: string;
  usedAt: number;
  bytes: number;
}

const REMOVING_PREFIX = "removing-";

/** Removes the caches that have gone unused for too long, and then the least recently used until the rest fit. */
async function pruneCaches(
  folder: string,
  { keepCacheDays, cacheBytes }: CacheLimits,
  isInUse: (name: string) => Promise<boolean>,
): Promise<void> {
  const caches: Cache[] = [];
  // Another worker on the machine may be pruning too, so a cache can vanish at any step.
  for (const name of await readdir(folder)) {
    if (name.startsWith(REMOVING_PREFIX)) await removeFolder(join(folder, name));
    else caches.push(...((await measure(folder, name).catch(unlessAbsent)) ?? []));
  }
  let total = caches.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const { name, usedAt, bytes } of caches.sort((a, b) => a.usedAt - b.usedAt)) {
    const mayStay = total <= cacheBytes && Date.now() - usedAt <= keepCacheDays * 86_400_000;
    if (mayStay || (await isInUse(name))) continue;
    // Move the cache aside first, so that no run finds half a clone, even after a crash.
    const removing = join(folder, REMOVING_PREFIX + randomUUID());
    await rename(join(folder, name), removing).catch(unlessAbsent);
    await removeFolder(removing);
    total -= bytes;
  }
}

async function measure(folder: string, name: string): Promise<Cache[]> {
  const { mtimeMs } = await stat(join(folder, name));
  // `du` fails when a run deletes a file meanwhile, but still prints the total.
  const kilobytes = await runProgram(["/bin/sh", "-c", 'du -sk "$1" || true', "sh", join(folder, name)]);
  return [{ name, usedAt: mtimeMs, bytes: (Number.parseInt(kilobytes, 10) || 0) * 1024 }];
}
