import { extname } from "node:path";
import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { Redact } from "../core/redact.ts";
import { type ChangedLine, changedLines, readPatches } from "./diff.ts";
import { decodePath } from "./git.ts";
import { ABSENT, type ObjectStore, SUBMODULE } from "./object-store.ts";

const NAMED = 10;

export async function checkSize(store: ObjectStore, from: string, to: string): Promise<void> {
  const changes = await store.compare(from, to);
  const remedy = "Add generated files to .gitignore, or split the change into smaller ones.";
  if (changes.length > LIMITS.commitFiles) {
    const message = `The commit would change ${changes.length} files, and the limit is ${LIMITS.commitFiles}.`;
    throw new Fault("commit-too-large", message, remedy);
  }
  // A file that only moved adds nothing to the repository.
  const known = new Set(changes.map(({ before }) => before.id));
  const written = changes.filter(({ mode, id }) => mode !== ABSENT && mode !== SUBMODULE && !known.has(id));
  const sizes = await store.sizes(written.map(({ id }) => id));
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (total <= LIMITS.commitBytes) return;
  const largest = decodePath(written[sizes.indexOf(Math.max(...sizes))]?.path ?? "");
  const message = `The commit would hold ${megabytes(total)}, and the limit is ${megabytes(LIMITS.commitBytes)}. Its largest file is ${largest}.`;
  throw new Fault("commit-too-large", message, remedy);
}

export async function checkSecrets(store: ObjectStore, from: string, to: string, redact: Redact): Promise<void> {
  const places: string[] = [];
  for (const file of await readPatches(store, from, to, ["--text", "--unified=0", "--irreversible-delete"])) {
    const path = decodePath(file.path);
    if (file.status !== "deleted" && file.status !== "modified" && redact(path) !== path) {
      places.push(`${path} (in the name)`);
    }
    for (const { line, kind } of await findSecrets(path, file.patch, redact)) places.push(`${path}:${line} (${kind})`);
  }
  if (places.length === 0) return;
  const more = places.length > NAMED ? ` and ${places.length - NAMED} more` : "";
  throw new Fault(
    "secret-in-commit",
    redact(
      `Nothing was committed, because the change seems to hold a secret: ${places.slice(0, NAMED).join(", ")}${more}.`,
    ),
    "Take the value out and read it from an environment variable. In a test, use a value that is plainly not real.",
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

/** True for the faults that refuse a commit: the change holds a secret or is too large. */
export function isUncommittable(error: unknown): error is Fault {
  return error instanceof Fault && ["secret-in-commit", "commit-too-large"].includes(error.code);
}

interface SecretHit {
  line: number;
  /** The kind of secret, never its value. */
  kind: string;
}

/** A password for a host that exists only on a developer's machine or in an example protects nothing. */
const LOCAL_ADDRESS = /^[a-z+]+:\/\/[^@]*@(127\.0\.0\.1|\[::1\]|[\w-]+|([\w.-]+\.)?example\.(com|org|net))(?![\w.-])/i;

/** Finds secrets in the lines that a patch adds. */
export async function findSecrets(path: string, patch: string, redact: Redact): Promise<SecretHit[]> {
  const lines = [...changedLines(patch)];
  const added = lines.filter((line) => line.added);
  const removed = textOf(lines.filter((line) => !line.added));
  const content = textOf(added);
  const lineAt = (offset: number): number => added[content.slice(0, offset).split("\n").length - 1]?.number ?? 1;
  const isText = content !== "" && !content.includes("\0");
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

function textOf(lines: ChangedLine[]): string {
  return lines.map((line) => line.text).join("\n");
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
