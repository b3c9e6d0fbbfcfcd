import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Mutex } from "async-mutex";
import { removeFolder, SYSTEM_PATH, shellWords } from "../sandbox/programs.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { TOOLCHAINS } from "../toolchain/table.ts";
import { MEMORY_FOLDER } from "../workspace/workspace.ts";

const KEPT_INSTALLS = 3;
const PACKAGE_FOLDERS = TOOLCHAINS.flatMap(({ files }) => files.packages ?? []);
const IS_PACKAGES = shellWords([
  `(^|/)(${PACKAGE_FOLDERS.join("|").replaceAll(".", "\\.").replaceAll("*", ".*")})(/|$)`,
]);
const WRITTEN = `git ls-files -z --others --modified --directory --exclude=/${MEMORY_FOLDER}`;
const PACK = "tar --create --absolute-names --null --verbatim-files-from --files-from -";

/**
 * An install as two archives, which are packed and unpacked inside the sandbox, so that the host never follows a path
 * that a repository chose. `packages` suits any commit with the same manifests. `products` has whatever else the
 * install wrote into the tree, which may come from the sources and so suits only the same sources.
 */
const ARCHIVES = {
  // Yarn's settings in the home folder hold this sandbox's proxy address, and a mount there is the host's toolchain.
  packages: `${WRITTEN} | { grep -zE ${IS_PACKAGES}; find "$HOME" "$TMPDIR" -mindepth 1 -maxdepth 1 ! -name '.yarnrc*' ! -exec mountpoint -q {} ';' -print0; }`,
  products: `${WRITTEN} | { grep -zvE ${IS_PACKAGES}; true; }`,
};
type Archive = keyof typeof ARCHIVES;

/** A command that removes what an earlier commit's install left in the tree, with or without its packages. */
export function removeInstalled({ keepPackages }: { keepPackages: boolean }): string {
  const kept = [MEMORY_FOLDER, ...(keepPackages ? PACKAGE_FOLDERS : [])].map((name) => `--exclude=**/${name}`);
  return `PATH=${SYSTEM_PATH}:$PATH git clean -fdxq ${shellWords(kept)}`;
}

export interface CachedInstall {
  /** A hash of the manifests, the install commands and the tools. */
  key: string;
  /** Identifies all of the commit's files. */
  sources: string;
  tree: Tree;
  signal: AbortSignal;
}

/** One repository's finished installs. It is a cache: any failure here only means that the install is run. */
export class InstallCache {
  readonly #dir: string;
  readonly #locks = new Map<string, Mutex>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Workspaces that need the same install take turns, so that only the first runs it. */
  exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    const lock = this.#locks.get(key) ?? new Mutex();
    this.#locks.set(key, lock);
    return lock.runExclusive(work);
  }

  has(key: string): boolean {
    return existsSync(join(this.#dir, key));
  }

  /** Unpacks a kept install into the tree, and says how much of it fitted. */
  async restore({ key, sources, tree, signal }: CachedInstall): Promise<"everything" | "packages" | undefined> {
    const entry = join(this.#dir, key);
    const unpack = async (archive: Archive): Promise<void> => {
      const tar = await tree.pipe(`PATH=${SYSTEM_PATH} tar --extract --absolute-names --ignore-zeros`, { signal });
      await pipeline(createReadStream(join(entry, archive)), tar.stdin);
      if (!(await tar.exited).ok) throw new Error(tar.output());
    };
    try {
      const same = (await readFile(join(entry, "sources"), "utf8")) === sources;
      await utimes(entry, new Date(), new Date());
      await unpack("packages");
      if (same) await unpack("products");
      return same ? "everything" : "packages";
    } catch {
      signal.throwIfAborted();
      await removeFolder(entry);
      return undefined;
    }
  }

  async save({ key, sources, tree, signal }: CachedInstall): Promise<void> {
    let draft: string | undefined;
    try {
      await mkdir(this.#dir, { recursive: true, mode: 0o700 });
      draft = await mkdtemp(join(this.#dir, "draft-"));
      for (const [archive, list] of Object.entries(ARCHIVES)) {
        const tar = await tree.pipe(`set -o pipefail; PATH=${SYSTEM_PATH}:$PATH; ${list} | ${PACK}`, { signal });
        await pipeline(tar.stdout, createWriteStream(join(draft, archive)));
        if (!(await tar.exited).ok) throw new Error(tar.output());
      }
      await writeFile(join(draft, "sources"), sources);
      await rename(draft, join(this.#dir, key));
      await this.#prune();
    } catch {
      if (draft) await removeFolder(draft);
      signal.throwIfAborted();
    }
  }

  async #prune(): Promise<void> {
    const paths = (await readdir(this.#dir)).map((name) => join(this.#dir, name));
    const entries = await Promise.all(paths.map(async (path) => ({ path, usedAt: (await stat(path)).mtimeMs })));
    for (const { path } of entries.sort((a, b) => b.usedAt - a.usedAt).slice(KEPT_INSTALLS)) await removeFolder(path);
  }
}
