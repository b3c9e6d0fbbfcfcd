import { extname } from "node:path";
import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { Redact } from "../core/redact.ts";
import { decodeText, INVALID } from "../core/text.ts";
import { type ChangedLine, changedLines, readPatches } from "./diff.ts";
import { decodePath } from "./git.ts";
import { ABSENT, type Entry, foldersOf, type ObjectStore, SUBMODULE } from "./object-store.ts";

const NAMED = 10;
/** A large file is scanned in pieces of this size. They overlap by more than the length of a private key. */
const PIECE_CHARACTERS = 256 * 1024;
const OVERLAP_LINES = 120;
/** A file with a NUL and this many invalid bytes is data, in which only known tokens are looked for. */
const MAX_INVALID_BYTES = 200;

/** Refuses a commit. Without the changes at `paths`, this objection would not stand. */
export class Uncommittable extends Fault {
  readonly paths: readonly string[];

  constructor(code: string, message: string, remedy: string, entries: readonly Entry[]) {
    super(code, message, remedy);
    this.paths = entries.map(({ path }) => decodePath(path));
  }
}

export async function checkSize(store: ObjectStore, from: string, to: string): Promise<void> {
  const changes = await store.compare(from, to);
  const remedy = "Add generated files to .gitignore, or split the change into smaller ones.";
  if (changes.length > LIMITS.commitFiles) {
    const [folder, crowd] = fullestFolder(changes);
    const message = `The commit would change ${changes.length} files, and the limit is ${LIMITS.commitFiles}. ${crowd.length} of them are in ${decodePath(folder)}/.`;
    throw new Uncommittable("commit-too-large", message, remedy, crowd);
  }
  // A file that only moved adds nothing to the repository.
  const known = new Set(changes.map(({ before }) => before.id));
  const written = changes.filter(({ mode, id }) => mode !== ABSENT && mode !== SUBMODULE && !known.has(id));
  const sizes = await store.sizes(written.map(({ id }) => id));
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (total <= LIMITS.commitBytes) return;
  const largest = written.filter((_, index) => index === sizes.indexOf(Math.max(...sizes)));
  const message = `The commit would hold ${megabytes(total)}, and the limit is ${megabytes(LIMITS.commitBytes)}. Its largest file is ${decodePath(largest[0]?.path ?? "")}.`;
  throw new Uncommittable("commit-too-large", message, remedy, largest);
}

/** The deepest folder that holds most of these files. */
function fullestFolder(entries: readonly Entry[]): [string, Entry[]] {
  const counts = new Map<string, number>();
  for (const folder of entries.flatMap(({ path }) => foldersOf(path)))
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  const [folder] = [...counts].findLast(([, count]) => count * 2 > entries.length) ?? [];
  return [folder ?? ".", entries.filter(({ path }) => !folder || path.startsWith(`${folder}/`))];
}

export function checkEncodings(changes: readonly Entry[], unconverted: ReadonlyMap<string, string>): void {
  const wrong = changes.filter(({ path, mode }) => mode !== ABSENT && unconverted.has(path));
  if (wrong.length === 0) return;
  const message = `Git cannot store this change: ${wrong.map(({ path }) => unconverted.get(path)).join("; ")}.`;
  const remedy =
    "Save the file in the working-tree-encoding that .gitattributes declares for it, without characters that this encoding lacks.";
  throw new Uncommittable("commit-encoding", message, remedy, wrong);
}

export async function checkSecrets(store: ObjectStore, from: string, to: string, redact: Redact): Promise<void> {
  const places: string[] = [];
  const holders: Entry[] = [];
  for (const file of await readPatches(store, from, to, ["--text", "--unified=0", "--irreversible-delete"])) {
    const path = decodePath(file.path);
    const known = places.length;
    if (file.status !== "deleted" && file.status !== "modified" && redact(path) !== path) {
      places.push(`${path} (in the name)`);
    }
    for (const { line, kind } of await findSecrets(path, file.patch, redact)) places.push(`${path}:${line} (${kind})`);
    if (places.length > known) holders.push(file, file.before);
  }
  if (places.length === 0) return;
  const more = places.length > NAMED ? ` and ${places.length - NAMED} more` : "";
  throw new Uncommittable(
    "secret-in-commit",
    redact(
      `Nothing was committed, because the change seems to hold a secret: ${places.slice(0, NAMED).join(", ")}${more}.`,
    ),
    "Take the value out and read it from an environment variable. In a test or a document, use a placeholder such as `<password>` or a host under example.com.",
    holders,
  );
}

export async function checkResolved(store: ObjectStore, tree: string, conflicts: readonly string[]): Promise<void> {
  const unresolved: string[] = [];
  for (const path of conflicts) {
    const { stdout } = await store.git.attempt(["cat-file", "blob", `${tree}:${path}`]);
    if (hasConflictMarkers(stdout)) unresolved.push(path);
  }
  if (unresolved.length === 0) return;
  throw new Fault(
    "unresolved-conflict",
    `Conflict markers are still in ${unresolved.join(", ")}.`,
    "Resolve each conflict and remove its markers. One in a protected path has to be resolved by a person.",
  );
}

function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** Our markers carry commit ids, which tells them from markers that a file holds as an example. */
export function hasConflictMarkers(content: Buffer | undefined): boolean {
  return /^(?:<{7}|>{7}) [0-9a-f]{40}/m.test(String(content));
}

export function isUncommittable(error: unknown): error is Uncommittable {
  return error instanceof Uncommittable;
}

interface SecretHit {
  line: number;
  /** The kind of secret, never its value. */
  kind: string;
}

/** A password for a host that exists only on a developer's machine or in an example protects nothing. */
const LOCAL_ADDRESS = /^[a-z+]+:\/\/[^@]*@(127\.0\.0\.1|\[::1\]|[\w-]+|([\w.-]+\.)?example\.(com|org|net))(?![\w.-])/i;

/** Finds secrets in the lines that a patch adds. */
async function findSecrets(path: string, patch: Buffer, redact: Redact): Promise<SecretHit[]> {
  // Without its NULs, the ASCII in a UTF-16 file reads as it does in UTF-8.
  const text = decodeText(patch).replaceAll("\0", "");
  const isText = !patch.includes(0) || text.split(INVALID, MAX_INVALID_BYTES + 1).length <= MAX_INVALID_BYTES;
  const removed = text.match(/^-.*/gm)?.join("\n").replace(/^-/gm, "") ?? "";
  const hits = new Map<number, SecretHit>();
  for (const added of addedPieces(text)) {
    for (const hit of await scan(path, added, { removed, isText }, redact)) hits.set(hit.line, hit);
  }
  return [...hits.values()];
}

function* addedPieces(patch: string): Generator<ChangedLine[]> {
  let [piece, size] = [[] as ChangedLine[], 0];
  for (const line of changedLines(patch)) {
    if (!line.added) continue;
    piece.push(line);
    size += line.text.length + 1;
    if (size < PIECE_CHARACTERS) continue;
    yield piece;
    [piece, size] = [piece.slice(-OVERLAP_LINES).filter(({ text }) => text.length < 200), 0];
  }
  if (size > 0) yield piece;
}

async function scan(
  path: string,
  added: ChangedLine[],
  { removed, isText }: { removed: string; isText: boolean },
  redact: Redact,
): Promise<SecretHit[]> {
  const content = added.map((line) => line.text).join("\n");
  const lineAt = (offset: number): number => added[content.slice(0, offset).split("\n").length - 1]?.number ?? 1;
  const hits = (isText ? await lint(path, content) : [])
    .filter(({ text }) => !removed.includes(text) && !LOCAL_ADDRESS.test(text))
    .map(({ offset, kind }) => ({ line: lineAt(offset), kind }));
  const hidden = redact(content);
  if (hidden !== content) {
    let offset = 0;
    while (hidden[offset] === content[offset]) offset++;
    const line = lineAt(offset);
    if (!hits.some((hit) => hit.line === line))
      hits.push({ line, kind: "a token, a key or one of this run's secrets" });
  }
  return hits;
}

async function lint(path: string, content: string): Promise<{ offset: number; text: string; kind: string }[]> {
  const { lintSource } = await import("@secretlint/core");
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  const { secretLintProfiler } = await import("@secretlint/profiler");
  // The profiler is always on and keeps every mark, so a worker's memory would grow with each file scanned.
  secretLintProfiler.mark = (): void => undefined;
  // Without the filter rules, a `secretlint-disable` comment cannot hide a secret.
  const scanners = rules.filter((rule) => rule.meta.type === "scanner" && !rule.meta.id.includes("filter-comments"));
  const { messages } = await lintSource({
    source: { content, filePath: path, ext: extname(path), contentType: "text" },
    options: { config: { rules: scanners.map((rule) => ({ id: rule.meta.id, rule })) }, noPhysicFilePath: true },
  });
  return messages.map(({ range: [start, end], ruleId }) => ({
    offset: start,
    text: content.slice(start, end),
    kind: `secretlint's ${ruleId.replace("@secretlint/secretlint-rule-", "")} rule`,
  }));
}
