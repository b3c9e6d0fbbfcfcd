import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { sha256 } from "../core/digest.ts";
import type { Environment } from "../core/environment.ts";
import { Git } from "./git.ts";
import { fetchRef } from "./transport.ts";
import type { Remote } from "./workspace.ts";

/** No run lasts this long, so older refs are those of a run that crashed. */
const ABANDONED_AFTER_MS = 7 * 24 * 3_600_000;

export async function openCloneCache(cacheDir: string, hostEnv: Environment): Promise<CloneCache> {
  const dir = resolve(cacheDir, "clone.git");
  if (!existsSync(dir)) {
    await mkdir(cacheDir, { recursive: true });
    // Two runs may get here at once. The clone appears whole, and the slower one uses the other's.
    const draft = await mkdtemp(`${dir}-`);
    try {
      await new Git(hostEnv).bytes(["init", "--quiet", "--bare", "--template=", draft]);
      await rename(draft, dir);
    } catch (error) {
      await rm(draft, { recursive: true, force: true });
      if (!existsSync(dir)) throw error;
    }
  }
  return new CloneCache(dir, hostEnv);
}

/** One run's use of the clone that all runs of a repository share. It holds only what came from the remote. */
export class CloneCache {
  readonly objects: string;
  /** Exists when the remote is itself a shallow clone. */
  readonly shallowFile: string;
  readonly #git: Git;
  readonly #ownRefs = `refs/runs/${Date.now()}-${randomUUID()}/`;
  readonly #seen = new Set<string>();
  #fetches = 0;

  constructor(dir: string, hostEnv: Environment) {
    this.objects = join(dir, "objects");
    this.shallowFile = join(dir, "shallow");
    this.#git = new Git(hostEnv, { GIT_DIR: dir });
  }

  async fetch(remote: Remote, ref: string, signal: AbortSignal): Promise<string | undefined> {
    // A ref for each fetch keeps its commits from being collected, also after a force-push.
    const commit = await fetchRef(this.#git, remote, ref, `${this.#ownRefs}${this.#fetches++}`, signal);
    if (commit && !this.#seen.has(commit) && (ref === "HEAD" || ref.startsWith("refs/heads/"))) {
      this.#seen.add(commit);
      // Lets the next run ask only for what is new. Losing this write to another run does no harm.
      const name = sha256(ref);
      await this.#git.attempt(["update-ref", `refs/seen/${name}`, commit]);
    }
    return commit;
  }

  /** Housekeeping, which fails no run: what is left undone falls to a later one. */
  async release(): Promise<void> {
    const listed = await this.#git.attempt(["for-each-ref", "--format=%(refname)", "refs/runs/"]);
    const refs = listed.stdout.toString().split("\n").filter(Boolean);
    const done = refs.filter((ref) => {
      const startedAt = Number.parseInt(ref.slice("refs/runs/".length), 10);
      return ref.startsWith(this.#ownRefs) || Date.now() - startedAt > ABANDONED_AFTER_MS;
    });
    await this.#git.attempt(["update-ref", "--stdin"], { input: done.map((ref) => `delete ${ref}\n`).join("") });
    if (done.length === refs.length) await this.#git.attempt(["gc", "--auto", "--quiet"]);
  }
}
