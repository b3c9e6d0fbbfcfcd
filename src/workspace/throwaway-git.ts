import { existsSync } from "node:fs";
import { link, mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ATTRIBUTES, type ObjectStore } from "./object-store.ts";
import type { WorkingFiles } from "./working-files.ts";

const HISTORY_DEPTH = 100;

// Owners and inodes look different from inside the sandbox, and would make every file seem changed.
const CONFIG = `[core]
\tcheckStat = minimal
\ttrustctime = false
[gc]
\tauto = 0
`;

const SHA256_CONFIG = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n";

interface Commit {
  id: string;
  tree: string;
  parents: string[];
}

export interface ThrowawayGitOptions {
  store: ObjectStore;
  files: WorkingFiles;
  treeDir: string;
  /** A private folder on the same file system. It must outlast the sandbox. */
  stateDir: string;
  excludes: readonly string[];
}

/**
 * The `.git` that commands in the sandbox see, with copies of the recent history. It is built outside and moved into
 * place whole, so the host never opens a path in it that the sandbox could have changed.
 */
export class ThrowawayGit {
  readonly #options: ThrowawayGitOptions;
  readonly #packed = new Set<string>();
  #packedTree: string | undefined;
  #versions = 0;

  constructor(options: ThrowawayGitOptions) {
    this.#options = options;
  }

  async show(head: string): Promise<void> {
    const { store, files, treeDir, stateDir, excludes } = this.#options;
    const draft = join(stateDir, String(this.#versions++));
    for (const folder of ["objects/pack", "objects/info", "refs/heads", "hooks", "info"]) {
      await mkdir(join(draft, folder), { recursive: true });
    }
    const commits = await this.#recentCommits(head);
    await this.#pack(commits, join(draft, "objects/pack"));
    const shown = new Set(commits.map(({ id }) => id));
    // In a shallow clone, a commit that seems to have no parent may only be where the history was cut.
    const shallow = existsSync(join(store.dir, "shallow"));
    const edge = commits.filter(({ parents }) => (parents.length > 0 ? parents.some((id) => !shown.has(id)) : shallow));
    const contents = {
      HEAD: "ref: refs/heads/work\n",
      "refs/heads/work": `${head}\n`,
      config: CONFIG + (store.format === "sha256" ? SHA256_CONFIG : ""),
      "info/attributes": ATTRIBUTES,
      "info/exclude": `${excludes.join("\n")}\n`,
      ...(edge.length > 0 ? { shallow: edge.map(({ id }) => `${id}\n`).join("") } : {}),
    };
    for (const [name, text] of Object.entries(contents)) await writeFile(join(draft, name), text);
    await files.exportIndex(head, join(draft, "index"));
    // The old `.git` is moved and not deleted, since a sandboxed process may still have it open.
    await rename(join(treeDir, ".git"), `${draft}-replaced`).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    await rename(draft, join(treeDir, ".git"));
  }

  async #recentCommits(head: string): Promise<Commit[]> {
    const log = await this.#options.store.git.text(["log", `-${HISTORY_DEPTH}`, "--format=%H %T %P", head]);
    return log.split("\n").map((line) => {
      const [id = "", tree = "", ...parents] = line.trim().split(" ");
      return { id, tree, parents };
    });
  }

  /** Packs what earlier versions lacked, and links every pack into `destination`. */
  async #pack(commits: Commit[], destination: string): Promise<void> {
    const { git } = this.#options.store;
    const packs = join(this.#options.stateDir, "packs");
    await mkdir(packs, { recursive: true });
    const fresh = commits.filter(({ id }) => !this.#packed.has(id));
    if (fresh.length > 0) {
      const trees = [...fresh.map(({ tree }) => tree), ...(this.#packedTree ? [`^${this.#packedTree}`] : [])];
      const objects = await git.bytes(["rev-list", "--objects", "--stdin"], { input: `${trees.join("\n")}\n` });
      const input = Buffer.concat([Buffer.from(fresh.map(({ id }) => `${id}\n`).join("")), objects]);
      await git.bytes(["pack-objects", "--quiet", "--window=0", "--delta-base-offset", join(packs, "pack")], { input });
      for (const { id } of fresh) this.#packed.add(id);
      this.#packedTree = fresh[0]?.tree;
    }
    for (const name of await readdir(packs)) await link(join(packs, name), join(destination, name));
  }
}
