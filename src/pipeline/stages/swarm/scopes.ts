import type { Scope } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { DIFF_CHARACTERS } from "../../agents/briefing.ts";
import type { ProposedScope } from "./answers.ts";

/** Bounds the cost of a huge diff. Files beyond it are listed as unread. */
const MOST_SCOPES = 24;

type Assignment = Pick<Scope, "lens" | "focus" | "files" | "hard" | "part">;

/** Cuts a patch at line ends into parts that one scanner can read. */
export function partsOf(patch: string): string[] {
  const parts: string[] = [];
  for (let from = 0; from < patch.length; ) {
    const lineEnd = patch.lastIndexOf("\n", from + DIFF_CHARACTERS - 1) + 1;
    const to = from + DIFF_CHARACTERS >= patch.length || lineEnd <= from ? from + DIFF_CHARACTERS : lineEnd;
    parts.push(patch.slice(from, to));
    from = to;
  }
  return parts;
}

/** Makes the lead's scopes cover every file, and splits those that are too large to read. */
export function completeScopes(
  offered: ProposedScope[],
  files: readonly FileDiff[],
  before: readonly Scope[],
): Scope[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const scopes = offered.map((scope) => ({
    ...scope,
    files: [...new Set(scope.files)].filter((path) => byPath.has(path)),
  }));
  const covered = new Set(scopes.flatMap((scope) => scope.files));
  const forgotten = files.map((file) => file.path).filter((path) => !covered.has(path));
  const smallest = scopes.toSorted((a, b) => a.files.length - b.files.length)[0];
  if (smallest) smallest.files = smallest.files.concat(forgotten);

  const assignments = scopes.flatMap((scope) =>
    split(
      scope,
      scope.files.flatMap((path) => byPath.get(path) ?? []),
    ),
  );
  // When not all can run, a first reading of every file comes before a second lens on any, and small files first.
  const seen = piecesRead(before);
  const readsSomethingNew = assignments.map((assignment) => {
    const known = seen.size;
    for (const piece of piecesOf(assignment)) seen.add(piece);
    return seen.size > known;
  });
  const ordered =
    assignments.length > MOST_SCOPES
      ? assignments.filter((_, index) => readsSomethingNew[index]).sort((a, b) => (a.part?.of ?? 0) - (b.part?.of ?? 0))
      : assignments;
  return ordered.slice(0, MOST_SCOPES).map((assignment, index) => newScope(assignment, before.length + index + 1));
}

export function newScope({ lens, focus, files, hard, part }: Assignment, number: number): Scope {
  return { scanner: `scanner-${number}`, lens, focus, files, hard, part, status: "pending", found: 0 };
}

function split(scope: Assignment, files: readonly FileDiff[]): Assignment[] {
  const pieces: Assignment[] = [];
  let open: Assignment | undefined;
  let room = 0;
  for (const { path, patch } of files) {
    const of = partsOf(patch).length;
    if (of > 1) {
      for (let index = 0; index < of; index++) pieces.push({ ...scope, files: [path], part: { index, of } });
      continue;
    }
    if (!open || patch.length > room) {
      open = { ...scope, files: [] };
      pieces.push(open);
      room = DIFF_CHARACTERS;
    }
    open.files.push(path);
    room -= patch.length;
  }
  return pieces;
}

function piecesOf({ files, part }: Assignment): string[] {
  return files.map((path) => `${path} ${part?.index ?? 0}`);
}

function piecesRead(scopes: readonly Scope[]): Set<string> {
  const stillRead = ({ changedSince = [], ...scope }: Scope): string[] =>
    piecesOf({ ...scope, files: scope.files.filter((path) => !changedSince.includes(path)) });
  return new Set(scopes.filter(({ status }) => status === "answered").flatMap(stillRead));
}

/** The files of which some part has been read by no scanner. */
export function unreadFiles(scopes: readonly Scope[], files: readonly FileDiff[]): string[] {
  const read = piecesRead(scopes);
  return files
    .filter(({ path, patch }) => partsOf(patch).some((_, index) => !read.has(`${path} ${index}`)))
    .map(({ path }) => path);
}
