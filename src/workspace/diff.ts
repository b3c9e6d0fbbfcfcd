import { LIMITS } from "../core/limits.ts";
import { decodeText, encodingOf, isBinary, isUnprintable, SAMPLE_BYTES } from "../core/text.ts";
import { generationOf, LFS_POINTER, mediaKind } from "./file-kinds.ts";
import { decodePath } from "./git.ts";
import { ABSENT, type Entry, type ObjectStore, objectId, SUBMODULE } from "./object-store.ts";
import type { FileDiff } from "./workspace.ts";

const STATUSES: Record<string, FileDiff["status"]> = { A: "added", D: "deleted", R: "renamed" };
const PLAIN_DIFF = ["--no-ext-diff", "--no-textconv"];
const NOT_SHOWN = /^Binary files .* differ\n/m;

export interface FilePatch extends Entry {
  /** The file on the older side, which has another path after a rename. */
  before: Entry;
  status: FileDiff["status"];
  patch: Buffer;
}

/** The encoding that is declared for each side of a file's patch. */
type Declared = Record<"before" | "after", string | undefined>;

type Content = Pick<FileDiff, "patch" | "binary" | "additions" | "deletions" | "tooLarge" | "leftOutAs">;

export async function diffTrees(store: ObjectStore, from: string, to: string): Promise<FileDiff[]> {
  // Git calls a file over this size binary without loading it, and `contentOf` then looks at each such file apart.
  const patches = await readPatches(store, from, to, [], { "core.bigFileThreshold": "256k" });
  const paths = patches.map(({ path }) => path);
  // This attribute comes from the older tree, or a change could mark its own files as generated.
  const marks = await store.attribute(from, "linguist-generated", paths);
  const newer = await store.encodings(to, paths);
  const older = await store.encodings(
    from,
    patches.map(({ before }) => before.path),
  );
  const files: FileDiff[] = [];
  for (const [index, file] of patches.entries()) {
    const path = decodePath(file.path);
    // A change may declare the encoding that a file has always had.
    const content = await contentOf(store, file, { before: older[index] ?? newer[index], after: newer[index] });
    const added = {
      lines: content.additions,
      length: content.tooLarge ? LIMITS.patchBytes : addedLength(content.patch),
    };
    files.push({
      path,
      ...(file.status === "renamed" && { oldPath: decodePath(file.before.path) }),
      status: file.status,
      ...content,
      ...(isRegular(file) ? generationOf(path, marks[index], added) : { generated: false }),
    });
  }
  return files;
}

function isRegular({ mode }: Entry): boolean {
  return mode === ABSENT || mode.startsWith("100");
}

async function contentOf(store: ObjectStore, file: FilePatch, declared: Declared): Promise<Content> {
  const path = decodePath(file.path);
  const hunksAt = file.patch.indexOf("\n@@ ") + 1 || file.patch.length;
  const header = file.patch.toString("utf8", 0, hunksAt);
  if (!NOT_SHOWN.test(header)) {
    const hunks = await decodeHunks(store, file, file.patch.subarray(hunksAt), declared);
    // These patches show only an id, and not the content behind it.
    if (LFS_POINTER.test(hunks))
      return { ...textContent(header, hunks), binary: true, leftOutAs: mediaKind(path, undefined) };
    return { ...textContent(header, hunks), ...(file.mode === SUBMODULE && { binary: true }) };
  }
  const start = await store.blob(file.mode === ABSENT ? file.before.id : file.id, SAMPLE_BYTES);
  const leftOutAs = start.includes(0) ? mediaKind(path, start) : undefined;
  const unshown = { patch: header, binary: true, additions: 0, deletions: 0 };
  if (leftOutAs || isBinary(start, file.mode === ABSENT ? declared.before : declared.after))
    return { ...unshown, leftOutAs };

  const ids = [await textBlob(store, file.before, declared.before), await textBlob(store, file, declared.after)];
  const output = await store.query(["diff", ...PLAIN_DIFF, "--text", ...ids], "", { maxBytes: LIMITS.patchBytes });
  const names = `--- ${sideName("a", file.before)}\n+++ ${sideName("b", file)}\n`;
  const textHeader = header.replace(NOT_SHOWN, () => names);
  if (output.length < LIMITS.patchBytes) {
    return textContent(textHeader, decodeText(output.subarray(output.indexOf("\n@@ ") + 1 || output.length)));
  }
  const [additions, deletions] = String(await store.query(["diff", "--numstat", ...ids]))
    .split("\t")
    .map(Number);
  const counts = { additions: additions || 0, deletions: deletions || 0, binary: !additions && !deletions };
  return { patch: textHeader, ...counts, tooLarge: true };
}

/** Decodes each line as its side of the file is decoded. Only the start of the file tells if it has a byte-order mark. */
async function decodeHunks(store: ObjectStore, file: FilePatch, hunks: Buffer, declared: Declared): Promise<string> {
  const encodingAt = async (side: Entry, label: string | undefined): Promise<string | undefined> => {
    const encoding =
      label && side.mode.startsWith("100") ? encodingOf(await store.blob(side.id, SAMPLE_BYTES), label) : "utf";
    // Text that git can compare line by line is never UTF-16, whatever is declared.
    return /^(utf|ucs)/i.test(encoding) ? undefined : encoding;
  };
  const [before, after] = [await encodingAt(file.before, declared.before), await encodingAt(file, declared.after)];
  if (before === after) return decodeText(hunks, after);
  const lines = hunks.toString("latin1").split(/(?<=\n)/);
  return lines.map((line) => decodeText(Buffer.from(line, "latin1"), line.startsWith("-") ? before : after)).join("");
}

function sideName(prefix: string, { mode, path }: Entry): string {
  return mode === ABSENT ? "/dev/null" : `${prefix}/${decodePath(path)}`;
}

/** The id of a blob with this file's text in UTF-8. A missing or binary file counts as empty. */
async function textBlob(store: ObjectStore, { mode, id }: Entry, declared: string | undefined): Promise<string> {
  const start = mode === ABSENT || mode === SUBMODULE ? undefined : await store.blob(id, SAMPLE_BYTES);
  if (!start || isBinary(start, declared)) return store.putBlob("");
  return encodingOf(start, declared) === "utf-8" ? id : store.putBlob(decodeText(await store.blob(id), declared));
}

function textContent(header: string, hunks: string): Content {
  const counts = { additions: 0, deletions: 0 };
  // Some formats, such as PDF, begin with text.
  if (isUnprintable(hunks)) return { patch: header, binary: true, ...counts };
  const patch = header + hunks;
  for (const { added } of changedLines(patch)) counts[added ? "additions" : "deletions"]++;
  return { patch: showNul(patch), binary: false, ...counts };
}

/** Makes a NUL visible to a reviewer, and fit to be stored: PostgreSQL has none in text. */
export function showNul(text: string): string {
  return text.replaceAll("\0", "␀");
}

function addedLength(patch: string): number {
  let length = 0;
  for (const { added, text } of changedLines(patch)) length += added ? text.length : 0;
  return length;
}

/** One patch for each changed file, with renames detected. */
export async function readPatches(
  store: ObjectStore,
  from: string,
  to: string,
  flags: string[],
  config?: Record<string, string>,
): Promise<FilePatch[]> {
  if (from === to) return [];
  const args = ["diff-tree", "-r", "-z", "-M", "--raw", "-p", ...PLAIN_DIFF, ...flags, objectId(from), objectId(to)];
  const output = await store.query(args, "", { config });
  if (output.length === 0) return [];
  let position = output.indexOf("\0\0") + 2;
  const records = output
    .toString("latin1", 0, position - 2)
    .split("\0")
    .values();
  const skipSection = (): number => output.indexOf("\ndiff --git ", position) + 1 || output.length;
  const patches: FilePatch[] = [];
  for (const record of records) {
    const [oldMode = "", mode = "", oldId = "", id = "", [letter = ""] = ""] = record.slice(1).split(" ");
    const before = { path: records.next().value ?? "", mode: oldMode, id: oldId };
    const path = letter === "R" ? (records.next().value ?? "") : before.path;
    const start = position;
    position = skipSection();
    // Git prints a change of type, such as a file that became a symlink, as a removal and an addition.
    if (letter === "T") position = skipSection();
    patches.push({
      path,
      mode,
      id,
      before,
      status: STATUSES[letter] ?? "modified",
      patch: output.subarray(start, position),
    });
  }
  return patches;
}

export interface ChangedLine {
  added: boolean;
  /** The line's number in the newer file. */
  number: number;
  text: string;
}

export function* changedLines(patch: string): Generator<ChangedLine> {
  let number: number | undefined;
  for (const [line] of patch.matchAll(/[^\n]+/g)) {
    if (line.startsWith("diff --git ")) number = undefined;
    else if (line.startsWith("@@")) number = Number(/\+(\d+)/.exec(line)?.[1]);
    else if (number === undefined) continue;
    else if (line.startsWith("+")) yield { added: true, number: number++, text: line.slice(1) };
    else if (line.startsWith("-")) yield { added: false, number, text: line.slice(1) };
    else if (line.startsWith(" ")) number++;
  }
}
