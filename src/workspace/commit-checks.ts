import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { Redact } from "../core/redact.ts";
import { readPatches } from "./diff.ts";
import { decodePath } from "./git.ts";
import { ABSENT, type ObjectStore, SUBMODULE } from "./object-store.ts";
import { findSecrets } from "./secret-scan.ts";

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

/** The sides are merged by id, which tells these markers from any that a file holds as an example. */
export function hasConflictMarkers(content: Buffer | undefined): boolean {
  return /^(?:<{7}|>{7}) [0-9a-f]{40}/m.test(String(content));
}

/** The change holds a secret or is too large. */
export function isUncommittable(error: unknown): error is Fault {
  return error instanceof Fault && ["secret-in-commit", "commit-too-large"].includes(error.code);
}
