import { mkdir, readdir, utimes } from "node:fs/promises";
import { join } from "node:path";
import { removeFolder } from "../../sandbox/programs.ts";
import { announcePresence } from "../../store/presence.ts";
import type { Lease } from "../../store/sql/leases.ts";
import type { StoredRun } from "../../store/sql/runs.ts";
import { type CacheLimits, pruneCaches } from "./caches.ts";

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
      // Listed first: a worker announces itself before it makes its folder.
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
