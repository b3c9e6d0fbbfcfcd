import { createHash, randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import { Git, type GitOptions, gitFault, joinRecords, splitRecords } from "./git.ts";
import type { Identity } from "./workspace.ts";

export const ABSENT = "000000";
export const SUBMODULE = "160000";

/** Overrides the repository's `diff` attributes, so that no text file can pass as binary. The others apply. */
export const ATTRIBUTES = "* !diff\n";

const CACHE_BYTES = 8 * 2 ** 20;

/** A file in a git tree. Mode `ABSENT` stands for the file's removal. */
export interface Entry {
  /** The path in the byte-per-character form of `Git.records`. */
  path: string;
  mode: string;
  id: string;
}

export interface EntryChange extends Entry {
  before: Entry;
}

export interface StoreOptions {
  dir: string;
  hostEnv: Environment;
  author: Identity;
  signingKey?: string;
  /** Another git directory's `objects`, to read from. */
  borrowed?: string;
  format?: ObjectFormat;
}

export type ObjectFormat = "sha1" | "sha256";

export async function initBare(hostEnv: Environment, dir: string, format: ObjectFormat = "sha1"): Promise<void> {
  await new Git(hostEnv).bytes(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`, dir]);
}

export async function createObjectStore(options: StoreOptions): Promise<ObjectStore> {
  const { dir, borrowed } = options;
  await initBare(options.hostEnv, dir, options.format);
  await mkdir(join(dir, "info"), { recursive: true });
  await writeFile(join(dir, "info/attributes"), ATTRIBUTES);
  if (borrowed) await writeFile(join(dir, "objects/info/alternates"), `${borrowed}\n`);
  return new ObjectStore(options);
}

/** Builds trees and commits in a bare git directory, without a working tree. */
export class ObjectStore {
  readonly git: Git;
  readonly dir: string;
  readonly borrowed: string | undefined;
  readonly format: ObjectFormat;
  readonly emptyTree: string;
  readonly #signingKey: string | undefined;
  readonly #cache = new LRUCache<string, Buffer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (answer, key) => answer.length + key.length,
  });

  constructor({ dir, hostEnv, author, signingKey, borrowed, format = "sha1" }: StoreOptions) {
    this.format = format;
    this.emptyTree = createHash(format).update("tree 0\0").digest("hex");
    this.dir = dir;
    this.borrowed = borrowed;
    this.#signingKey = signingKey;
    this.git = new Git(hostEnv, {
      GIT_DIR: dir,
      GIT_AUTHOR_NAME: author.name,
      GIT_AUTHOR_EMAIL: author.email,
      GIT_COMMITTER_NAME: author.name,
      GIT_COMMITTER_EMAIL: author.email,
    });
  }

  /** Runs a git command that names objects only by id. Objects never change, so its output is cached. */
  query(args: readonly string[], input: Buffer | string = "", options: GitOptions = {}): Promise<Buffer> {
    return this.#cached([...args, JSON.stringify(options)], input, () => this.git.bytes(args, { ...options, input }));
  }

  /** A blob's content, or with `maxBytes` its start. */
  blob(id: string, maxBytes?: number): Promise<Buffer> {
    return this.query(["cat-file", "blob", objectId(id)], "", { maxBytes });
  }

  async putBlob(content: string): Promise<string> {
    return String(await this.query(["hash-object", "-w", "--no-filters", "--stdin"], content)).trim();
  }

  /** The paths that lead to no file in that tree, directly or through symlinks. */
  async lacks(tree: string, paths: readonly string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const args = ["cat-file", "-z", "--batch-check=%(objecttype)", "--follow-symlinks"];
    const output = await this.query(args, paths.map((path) => `${objectId(tree)}:${path}\0`).join(""));
    // The answer for a symlink that leads nowhere has a second line.
    const answers = String(output).match(/(?:(?:symlink|dangling|loop|notdir) \d+\n)?.*\n/g) ?? [];
    return paths.filter((_, index) => answers[index] !== "blob\n");
  }

  /** The tree that results from a patch, or undefined if the patch does not apply. */
  apply(tree: string, patch: Buffer): Promise<string | undefined> {
    return this.#withIndex(tree, async (options) => {
      const result = await this.git.attempt(["apply", "--cached", "--whitespace=nowarn"], { ...options, input: patch });
      return result.status === 0 ? this.git.text(["write-tree"], options) : undefined;
    });
  }

  /** A tree of the files that a patch changes, as they were when it was made. Undefined if one of them is not stored. */
  originOf(tree: string, patch: Buffer): Promise<string | undefined> {
    return this.#withIndex(tree, async (options) => {
      const args = ["apply", `--build-fake-ancestor=${options.env?.GIT_INDEX_FILE}`];
      if ((await this.git.attempt(args, { ...options, input: patch })).status !== 0) return undefined;
      return this.git.text(["write-tree"], options).catch(() => undefined);
    });
  }

  async treeOf(commit: string): Promise<string> {
    return String(await this.query(["rev-parse", "--verify", `${objectId(commit)}^{tree}`])).trim();
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.git.attempt(["merge-base", "--is-ancestor", objectId(ancestor), objectId(commit)])).status === 0;
  }

  /** The entries that turn one tree into the other. */
  async compare(from: string, to: string): Promise<EntryChange[]> {
    if (from === to) return [];
    const args = ["diff-tree", "-r", "-z", "--no-renames", objectId(from), objectId(to)];
    return parseRaw(splitRecords(await this.query(args)));
  }

  /** The tree that results from putting the entries into another. */
  async edit(tree: string, entries: readonly Entry[]): Promise<string> {
    if (entries.length === 0) return tree;
    const input = joinRecords(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    const edited = await this.#cached(["edit", tree], input, () =>
      this.#withIndex(tree, async (options) => {
        await this.git.bytes(["update-index", "-z", "--index-info"], { ...options, input });
        return this.git.bytes(["write-tree"], options);
      }),
    );
    return String(edited).trim();
  }

  /** One attribute's value for each path, by that tree's `.gitattributes` files. */
  async attribute(tree: string, name: string, paths: readonly string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    // `check-attr` needs an index of the whole tree, so it is skipped when no `.gitattributes` applies.
    const folders = new Set(["", ...paths.flatMap(foldersOf).map((folder) => `${folder}/`)]);
    const candidates = joinRecords([...folders].map((folder) => `${objectId(tree)}:${folder}.gitattributes`));
    if (!/^blob$/m.test(String(await this.query(["cat-file", "-z", "--batch-check=%(objecttype)"], candidates)))) {
      return paths.map(() => "unspecified");
    }
    const input = joinRecords(paths);
    const args = ["check-attr", "--cached", "-z", "--stdin", name];
    const answer = await this.#cached([tree, ...args], input, () =>
      this.#withIndex(tree, (options) => this.git.bytes(args, { ...options, input })),
    );
    return splitRecords(answer).filter((_, index) => index % 3 === 2);
  }

  /** The encoding that the tree declares for each path's blob. With `working-tree-encoding`, a blob is UTF-8. */
  async encodings(tree: string, paths: readonly string[]): Promise<(string | undefined)[]> {
    const declared = (await this.attribute(tree, "encoding", paths)).map(attributeValue);
    const converted = declared.some(Boolean) ? await this.attribute(tree, "working-tree-encoding", paths) : [];
    return declared.map((value, index) => (attributeValue(converted[index]) ? undefined : value));
  }

  async sizes(ids: readonly string[]): Promise<number[]> {
    if (ids.length === 0) return [];
    const input = `${ids.join("\n")}\n`;
    const sizes = await this.query(["cat-file", "--batch-check=%(objectsize)"], input);
    return String(sizes).trim().split("\n").map(Number);
  }

  async commit(
    tree: string,
    parents: readonly string[],
    message: string,
    env: Record<string, string> = {},
  ): Promise<string> {
    const key = this.#signingKey;
    const args = ["commit-tree", ...(key ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), tree];
    const config = key ? { "gpg.format": "ssh", "user.signingKey": key } : undefined;
    const result = await this.git.attempt(args, { input: `${message.replaceAll("\0", "").trim()}\n`, env, config });
    if (result.status === 0) return result.stdout.toString().trim();
    const fault = gitFault("commit-tree", result);
    if (!key || fault.code !== "git-failed") throw fault;
    throw new Fault(
      "signing-failed",
      "The commit could not be signed.",
      "The signing key must be a private SSH key without a passphrase that only its owner can read, and ssh-keygen must be installed.",
      { reach: "run", log: result.stderr },
    );
  }

  async #cached(args: readonly string[], input: Buffer | string, work: () => Promise<Buffer>): Promise<Buffer> {
    const key = createHash("sha256").update(JSON.stringify(args)).update(input).digest("base64");
    const answer = this.#cache.get(key) ?? (await work());
    this.#cache.set(key, answer);
    return answer;
  }

  async #withIndex<T>(tree: string, use: (options: GitOptions) => Promise<T>): Promise<T> {
    const file = join(this.dir, `index-${randomUUID()}`);
    const options = { env: { GIT_INDEX_FILE: file } };
    try {
      await this.git.bytes(["read-tree", objectId(tree)], options);
      return await use(options);
    } finally {
      await rm(file, { force: true });
    }
  }
}

/** The text that an attribute was given, from what `git check-attr` prints for it. */
export function attributeValue(printed: string | undefined): string | undefined {
  return printed && !["set", "unset", "unspecified"].includes(printed) ? printed : undefined;
}

/** The folders that lead to a path, outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export function isObjectId(text: string): boolean {
  return /^[0-9a-f]{7,40}$|^[0-9a-f]{64}$/.test(text);
}

/** Keeps a stored or typed value from being read as an option or a revision expression. */
export function objectId(text: string): string {
  if (isObjectId(text)) return text;
  throw new Fault("bad-commit", `${JSON.stringify(text)} is not a commit id.`, "Give the commit's full id.");
}

/** Reads git's raw diff format, without renames. */
export function parseRaw(records: readonly string[]): EntryChange[] {
  const changes: EntryChange[] = [];
  for (let index = 0; index < records.length; index += 2) {
    const [oldMode = "", mode = "", oldId = "", id = ""] = (records[index] ?? "").slice(1).split(" ");
    const path = records[index + 1] ?? "";
    changes.push({ path, mode, id, before: { path, mode: oldMode, id: oldId } });
  }
  return changes;
}
