import type { Redact } from "../core/redact.ts";
import { diffTrees, readPatches } from "./diff.ts";
import { decodePath, encodePath } from "./git.ts";
import { ABSENT, type Entry, type EntryChange, type ObjectStore } from "./object-store.ts";
import { ByProducts, findWithheld, protectedBy } from "./withhold.ts";
import type { WorkingFiles } from "./working-files.ts";
import { isMemoryPath } from "./working-files.ts";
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

  async watch(base: string, snapshot: string): Promise<WriteWatcher> {
    const { store, files, protectedPaths } = this.#options;
    const isProtected = protectedBy(protectedPaths);
    const reported = new Set<string>();
    let [last, ignoredBefore] = [snapshot, await files.ignoredTimes()];
    return async ({ written, isOutput }) => {
      const found = new Map<string, UnheldFile["reason"]>();
      const now = await files.read();
      const ignoredNow = await files.ignoredTimes();
      for (const [path, time] of ignoredNow) if (ignoredBefore.get(path) !== time) found.set(path, "ignored");
      if (written !== undefined) {
        this.byProducts.forget(encodePath(written));
        // Installed packages, submodules and `.git` are in no listing.
        if (!isMemoryPath(written) && !(await store.holds(now, written))) found.set(encodePath(written), "ignored");
      }
      const outputs = (await store.compare(last, now)).filter(({ path }) => isOutput?.(decodePath(path)));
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
    const rejected: string[] = [];
    let tree = await store.apply(now, patch);
    for (const part of tree ? [] : patch.toString("latin1").split(/(?<=\n)(?=diff --git )/)) {
      const bytes = Buffer.from(part, "latin1");
      const next = await store.apply(tree ?? now, bytes);
      if (!next) rejected.push(bytes.toString());
      tree = next ?? tree;
    }
    await files.write(now, await store.compare(now, tree ?? now));
    return rejected.join("");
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
