import { mkdir, readdir, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { removeFolder } from "../../sandbox/programs.ts";
import type { Lease } from "../../store/leases.ts";
import { announcePresence } from "../../store/presence.ts";
import type { StoredRun } from "../../store/runs.ts";

/** A worker's part of the data folder, which other workers on the machine may share. */
export interface Folders {
  /** The path under which one attempt at a run keeps everything. */
  ofAttempt(run: Lease): string;
  /** Makes the attempt's folder and its repository's cache, which counts as used from now. */
  prepare(run: Lease & Pick<StoredRun, "origin">): Promise<{ runDir: string; cacheDir: string }>;
  /** Removes what dead workers left, and caches that no run has used for that many days. */
  sweep(keepCacheDays: number): Promise<void>;
  close(): Promise<void>;
}

export async function openFolders(dataDir: string): Promise<Folders> {
  const work = join(dataDir, "work");
  const caches = join(dataDir, "caches");
  const presence = await announcePresence(join(dataDir, "workers"));
  const make = async (path: string): Promise<string> => {
    await mkdir(path, { recursive: true, mode: 0o700 });
    return path;
  };
  await Promise.all([make(work), make(caches)]);
  const ofAttempt = ({ id, lease }: Lease): string => join(work, presence.id, `${id}-${lease}`);
  return {
    ofAttempt,
    async prepare(run): Promise<{ runDir: string; cacheDir: string }> {
      const cacheDir = await make(join(caches, String(run.origin.place.repositoryId)));
      await utimes(cacheDir, new Date(), new Date());
      return { cacheDir, runDir: await make(join(ofAttempt(run), "run")) };
    },
    async sweep(keepCacheDays: number): Promise<void> {
      // Listed first: a worker announces itself before it makes its folder.
      const names = await readdir(work);
      const living = [presence.id, ...(await presence.others())];
      for (const name of names.filter((id) => !living.includes(id))) await removeFolder(join(work, name));
      for (const name of await readdir(caches)) {
        const { mtimeMs } = await stat(join(caches, name));
        if (Date.now() - mtimeMs > keepCacheDays * 86_400_000) await removeFolder(join(caches, name));
      }
    },
    close: () => removeFolder(join(work, presence.id)).finally(() => presence.close()),
  };
}
