import type { Redact } from "../core/redact.ts";
import { decodeText } from "../core/text.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { diffTrees, readPatches } from "./diff.ts";
import { decodePath, encodePath } from "./git.ts";
import { ABSENT, type Entry, type EntryChange, type ObjectStore } from "./object-store.ts";
import { listSubmodules } from "./submodules.ts";
import { ByProducts, findWithheld, protectedBy } from "./withhold.ts";
import type { WorkingFiles } from "./working-files.ts";
import { FILE_CLOCK_MS, isMemoryPath } from "./working-files.ts";
import type { Changes, UnheldFile, WriteWatcher } from "./workspace.ts";

interface Sorted {
  /** The base with all that the writer changed, except for new files that are ignored or by-products. */
  wanted: string;
  /** Changes in `wanted` that may not be committed. */
  withheld: EntryChange[];
  /** New files that a snapshot saw before a rule came to ignore them. */
  ignored: Entry[];
  /** The removals of new files that are by-products. */
  byProducts: Entry[];
}

export interface WriterChangesOptions {
  store: ObjectStore;
  files: WorkingFiles;
  protectedPaths: readonly string[];
  redact: Redact;
}

/** Works out which changes in the working folder a commit on top of `base` will hold. Use one method at a time. */
export class WriterChanges {
  readonly byProducts = new ByProducts();
  readonly #options: WriterChangesOptions;

  constructor(options: WriterChangesOptions) {
    this.#options = options;
  }

  /** Collects the changes since a snapshot, and undoes in the folder those that will not be committed. */
  async collect(base: string, snapshot: string): Promise<Changes> {
    const { store, files, redact } = this.#options;
    let now = await files.read();
    const changed = await store.compare(snapshot, now);
    // Files that were read before the attributes changed have to be converted by the new ones.
    if (changed.some(({ path }) => path.endsWith(".gitattributes"))) now = await files.readAgain(changed);
    const { wanted, withheld, byProducts } = await this.#sort(base, snapshot, now);
    const undo = withheld.map(({ before }) => before);
    const allowed = await store.edit(wanted, undo);
    const changes = {
      snapshot: allowed,
      files: await diffTrees(store, base, allowed),
      withheld: await diffTrees(store, allowed, wanted),
    };
    // The checks must see only what is committed.
    await files.write(now, [...undo, ...byProducts]);
    // A withheld patch is published without the secret scan of a commit, so it is redacted.
    for (const file of changes.withheld) file.patch = redact(file.patch);
    return changes;
  }

  async watch(tree: Tree, base: string, snapshot: string): Promise<WriteWatcher> {
    const { store, files, protectedPaths } = this.#options;
    const isProtected = protectedBy(protectedPaths);
    const reported = new Set<string>();
    const submodules = (await listSubmodules(store, base)).map(({ path }) => path);
    let [last, ignoredBefore] = [snapshot, await files.ignoredTimes()];
    return async ({ written, isOutput, startedAt, namesPackages }) => {
      const found = new Map<string, UnheldFile["reason"]>();
      const now = await files.read();
      const ignoredNow = await files.ignoredTimes();
      for (const [path, time] of ignoredNow) if (ignoredBefore.get(path) !== time) found.set(path, "ignored");
      if (written !== undefined) this.byProducts.forget(encodePath(written));
      // Installed packages, submodules and `.git` are in no listing of git's.
      const touched = startedAt ? await modifiedSince(tree, namesPackages ? ["."] : submodules, startedAt) : [];
      if (written !== undefined && !isMemoryPath(written)) touched.push(written);
      for (const path of await store.lacks(now, touched)) found.set(encodePath(path), "ignored");
      const changed = await store.compare(last, now);
      for (const { path, mode } of changed)
        if (mode !== ABSENT && files.unconverted.has(path)) found.set(path, "encoding");
      const outputs = changed.filter(({ path }) => isOutput?.(decodePath(path)));
      this.byProducts.record(outputs);
      if (now !== last) {
        const { withheld, ignored, byProducts } = await this.#sort(base, snapshot, now);
        for (const { path } of ignored) found.set(path, "ignored");
        for (const { path } of byProducts) if (outputs.some((file) => file.path === path)) found.set(path, "output");
        for (const { path } of withheld) found.set(path, isProtected(decodePath(path)) ? "protected" : "lfs");
      }
      [last, ignoredBefore] = [now, ignoredNow];
      const unheld = [...found].map(([path, reason]) => ({ path: decodePath(path), reason }));
      const fresh = unheld.filter(({ path }) => !reported.has(path));
      for (const { path } of fresh) reported.add(path);
      return fresh;
    };
  }

  /** The changes as a patch against the snapshot, binary files and modes included. */
  async export(base: string, snapshot: string, changes: Changes): Promise<Buffer> {
    const { store } = this.#options;
    const changed = await store.edit(snapshot, await store.compare(base, changes.snapshot));
    const patches = await readPatches(store, snapshot, changed, ["--binary", "--full-index"]);
    return Buffer.concat(patches.map(({ patch }) => patch));
  }

  /** Applies each file's part of a patch to the folder, and returns the parts that no longer apply. */
  async import(patch: Buffer): Promise<string> {
    const { store, files } = this.#options;
    const now = await files.read();
    const rejected: Buffer[] = [];
    let tree = await store.apply(now, patch);
    for (const part of tree ? [] : patch.toString("latin1").split(/(?<=\n)(?=diff --git )/)) {
      const bytes = Buffer.from(part, "latin1");
      const next = await store.apply(tree ?? now, bytes);
      if (!next) rejected.push(bytes);
      tree = next ?? tree;
    }
    await files.write(now, await store.compare(now, tree ?? now));
    return rejected.length > 0 ? this.describe(now, Buffer.concat(rejected)) : "";
  }

  /** An exported patch as any other diff shows it, under the attributes of `tree`. It need not apply to that tree. */
  async describe(tree: string, patch: Buffer): Promise<string> {
    const { store } = this.#options;
    const origin = await store.originOf(tree, patch);
    const result = origin && (await store.apply(origin, patch));
    if (!origin || !result) return decodeText(patch);
    const changes = await store.compare(origin, result);
    const from = await store.edit(
      tree,
      changes.map(({ before }) => before),
    );
    const files = await diffTrees(store, from, await store.edit(tree, changes));
    return files.map((file) => file.patch).join("");
  }

  async #sort(base: string, snapshot: string, now: string): Promise<Sorted> {
    const { store, files, protectedPaths } = this.#options;
    const changed = await store.compare(snapshot, now);
    const written = snapshot === base ? now : await store.edit(base, changed);
    const added = (await store.compare(base, written)).map(({ before }) => before).filter(isRemoval);
    const ignoredPaths = added.length > 0 ? await files.ignored() : new Set();
    const ignored = added.filter(({ path }) => ignoredPaths.has(path));
    const outputs = changed.filter((change) => this.byProducts.includes(change)).map(({ before }) => before);
    const outputPaths = new Set(outputs.map(({ path }) => path));
    const wanted = await store.edit(written, [...ignored, ...added.filter(({ path }) => outputPaths.has(path))]);
    const withheld = await findWithheld(store, base, wanted, protectedPaths);
    return { wanted, withheld, ignored, byProducts: outputs.filter(isRemoval) };
  }
}

function isRemoval({ mode }: Entry): boolean {
  return mode === ABSENT;
}

/** The files in these folders that were written after that time, but for tools' caches. */
async function modifiedSince(tree: Tree, folders: readonly string[], time: number): Promise<string[]> {
  if (folders.length === 0) return [];
  const newer = ["-type", "f", "-newermt", `@${(time - FILE_CLOCK_MS) / 1000}`];
  const command = [
    "find",
    ...folders.map((folder) => `./${folder}`),
    "-name",
    ".git",
    "-prune",
    "-o",
    ...newer,
    "-print",
  ];
  const { output } = await tree.run(command, {
    signal: new AbortController().signal,
    timeoutMs: 20_000,
    maxOutputBytes: 1_000_000,
  });
  const paths = output.match(/(?<=^(\.\/)+)(?!\.\/).+/gm) ?? [];
  // A package's own folder may lie under a hidden one, as in `.venv` and `node_modules/.pnpm`.
  return paths.filter((path) => !/(^|\/)(\.|__pycache__)/.test(path.replace(/.*(node_modules|site-packages)\//, "")));
}
