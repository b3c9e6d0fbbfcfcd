import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/fault.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { decodePath, splitRecords } from "./git.ts";
import { type ObjectStore, SUBMODULE } from "./object-store.ts";
import { fetchRef } from "./transport.ts";
import type { Remote } from "./workspace.ts";

const MAX_SUBMODULES = 20;

export interface SubmoduleOptions {
  store: ObjectStore;
  remote: Remote;
  tree: Tree;
  readsSiblings: boolean;
  signal: AbortSignal;
  warn(note: string): void;
}

/**
 * Where a submodule may be fetched from: the repository's own host, or in a local clone its checked-out folder. A
 * repository chooses the address, so no other host is ever contacted, or sent the token.
 */
function remoteOf({ remote, readsSiblings }: SubmoduleOptions, path: string, written: string): Remote | undefined {
  if (!/^https?:/.test(remote.url))
    return existsSync(join(remote.url, path, ".git")) ? { url: join(remote.url, path) } : undefined;
  const own = new URL(remote.url);
  const address = written.replace(/^(?:ssh:\/\/)?git@([^:/]+)[:/]/, (all, host) =>
    host === own.hostname ? `${own.origin}/` : all,
  );
  const url = URL.canParse(address, `${own.href}/`) ? new URL(address, `${own.href}/`) : undefined;
  const [, owner, name] = /^\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/.exec(url?.pathname ?? "") ?? [];
  if (url?.origin !== own.origin || !name) return undefined;
  const { token } = remote;
  const isSibling = readsSiblings && own.pathname.toLowerCase().startsWith(`/${owner?.toLowerCase()}/`);
  // The repository's own token still reads a public repository that the installation does not cover.
  return {
    url: `${own.origin}/${owner}/${name}.git`,
    token: token && isSibling ? () => token(name).catch(() => token()) : token,
  };
}

export async function listSubmodules(store: ObjectStore, tree: string): Promise<{ id: string; path: string }[]> {
  // With `-d`, git lists only folders and submodules.
  return splitRecords(await store.query(["ls-tree", "-r", "-d", "-z", tree]))
    .filter((record) => record.startsWith(SUBMODULE))
    .map((link) => ({ id: link.split(/\s/)[2] ?? "", path: decodePath(link.slice(link.indexOf("\t") + 1)) }));
}

/** Writes the files of a commit's submodules into its tree. Git keeps seeing each as a link, so none is committed. */
export async function fillSubmodules(options: SubmoduleOptions, commit: string): Promise<void> {
  const { store, tree, signal, warn } = options;
  if (!(await tree.stat(".gitmodules").catch(() => undefined))) return;
  const listing = await store.git.attempt(["config", "--blob", `${commit}:.gitmodules`, "--list", "-z"]);
  const settings = new Map(
    listing.stdout
      .toString()
      .split("\0")
      .map((entry) => entry.split("\n") as [string, string]),
  );
  for (const { id, path } of (await listSubmodules(store, commit)).slice(0, MAX_SUBMODULES)) {
    const [key = ""] = [...settings].find(([name, value]) => name.endsWith(".path") && value === path) ?? [];
    const source = remoteOf(options, path, settings.get(key.replace(/path$/, "url")) ?? "");
    try {
      if (!source) throw new Error("It is not on the repository's own host, or not checked out in this clone.");
      if (!(await fetchRef(store.git, source, id, `refs/submodules/${id}`, signal)))
        throw new Error("Its commit is gone.");
      const archive = await store.git.bytes(["archive", id]);
      const tar = await tree.pipe(["tar", "-xf", "-"], { signal, cwd: path });
      tar.stdin.end(archive);
      if (!(await tar.exited).ok) throw new Error(tar.output());
    } catch (error) {
      signal.throwIfAborted();
      warn(`The submodule ${path} is empty in this run. ${messageOf(error)}`);
    }
  }
}
