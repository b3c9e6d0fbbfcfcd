import { z } from "zod";
import { criteriaOf } from "./criteria.ts";
import { Fault } from "./fault.ts";
import { keyOf } from "./finding.ts";
import { allFindings, type RunRecord } from "./run-record.ts";
import { singleSpaced } from "./single-spaced.ts";
import { stepSchema } from "./step.ts";

export const MEMORY_LIMITS = {
  lessons: 100,
  lessonCharacters: 600,
  checks: 200,
  checkCharacters: 8000,
  paths: 20,
  pathCharacters: 200,
  events: 500,
};

const lessonSchema = z.looseObject({
  /** `L1`. An id is never used again. */
  id: z.string(),
  text: z.string(),
  author: z.string(),
  /** Where it was said, such as `#12`. */
  source: z.string(),
  /** Globs from the repository's root. Without any, the lesson applies everywhere. */
  paths: z.array(z.string().min(1)),
});
export type Lesson = z.infer<typeof lessonSchema>;
export type LessonDraft = Pick<Lesson, "text" | "author" | "source" | "paths">;

const standingCheckSchema = z.looseObject({
  /** `S1`. */
  id: z.string(),
  criterion: z.string(),
  steps: z.array(stepSchema),
  /** The pull request or branch that proved it. */
  source: z.string(),
  /** The files that its change touched. */
  files: z.array(z.string()),
});
export type StandingCheck = z.infer<typeof standingCheckSchema>;

/** Several releases may share one repository, so fields may only be added, and unknown ones are kept. */
export const teamMemorySchema = z.looseObject({
  version: z.literal(1),
  nextLesson: z.number().default(1),
  nextCheck: z.number().default(1),
  lessons: z.array(lessonSchema).default([]),
  /** Oldest first. */
  checks: z.array(standingCheckSchema).default([]),
  /** The merged runs that were taken in, so that a second delivery does not bring back what was forgotten. */
  mergedRuns: z.array(z.string()).default([]),
});

/** What Orchestrate keeps about a repository from one pull request to the next. */
export type TeamMemory = z.infer<typeof teamMemorySchema>;

export function emptyMemory(): TeamMemory {
  return teamMemorySchema.parse({ version: 1 });
}

/** The key of the finding that a broken standing check is. */
export function standingKey({ criterion }: Pick<StandingCheck, "criterion">): string {
  return keyOf("standing", criterion);
}

export function isStandingFinding({ key }: { key: string }): boolean {
  return key.startsWith("standing:");
}

/** Adds a lesson, or gives the one that already says the same. A full memory drops nothing by itself. */
export function addLesson(memory: TeamMemory, draft: LessonDraft): Lesson {
  const { lessons, lessonCharacters, paths, pathCharacters } = MEMORY_LIMITS;
  const text = singleSpaced(draft.text);
  const nameOf = (lesson: LessonDraft): string => keyOf("lesson", lesson.text, ...lesson.paths);
  const known = memory.lessons.find((lesson) => nameOf(lesson) === nameOf({ ...draft, text }));
  if (known) return known;
  const refuse = (message: string, remedy: string): Fault => new Fault("lesson-refused", message, remedy);
  if (text === "") throw refuse("The lesson is empty.", "Say what to remember.");
  if (text.length > lessonCharacters) {
    const message = `The lesson has ${text.length} characters, and the limit is ${lessonCharacters}.`;
    throw refuse(message, "Shorten it, or put it in AGENTS.md.");
  }
  if (draft.paths.length > paths || draft.paths.some(({ length }) => length > pathCharacters)) {
    throw refuse(`A lesson takes ${paths} paths of ${pathCharacters} characters at most.`, "Use a pattern.");
  }
  if (memory.lessons.length >= lessons) {
    throw refuse(`There are ${lessons} lessons, which is the limit.`, "Forget one, or move some to AGENTS.md.");
  }
  const lesson = { id: `L${memory.nextLesson++}`, ...draft, text };
  memory.lessons.push(lesson);
  return lesson;
}

/** Splits `in src/billing/**, *.sql: Money is in cents` into its paths and its text. */
export function readLesson(written: string): Pick<Lesson, "text" | "paths"> {
  const [, scope = "", text = ""] = /^in ([^:\n]+):\s+(.+)$/is.exec(written.trim()) ?? [];
  const paths = scope.split(/,(?![^{]*\})/).map((path) => path.replaceAll("`", "").trim());
  const isScope = paths.every((path) => /^\S+$/.test(path) && /[/*]|\.[a-z]\w*$/.test(path));
  return isScope ? { text, paths: paths.flatMap(asGlobs) } : { text: written.trim(), paths: [] };
}

/** A bare name or pattern means such a file in any folder, and a path that may be a folder includes what is in it. */
export function asGlobs(written: string): string[] {
  if (written.startsWith("!")) return asGlobs(written.slice(1)).map((glob) => `!${glob}`);
  const path = written.includes("/") ? written.replace(/^\.?\//, "") : `**/${written}`;
  return /\*|[^/]\.\w+$/.test(written) ? [path] : [`${path.replace(/\/?$/, path ? "/" : "")}**`];
}

/** Removes a lesson or a standing check, and gives its words. */
export function forget(memory: TeamMemory, id: string): string | undefined {
  const words =
    memory.lessons.find((one) => one.id === id)?.text ?? memory.checks.find((one) => one.id === id)?.criterion;
  memory.lessons = memory.lessons.filter((one) => one.id !== id);
  memory.checks = memory.checks.filter((one) => one.id !== id);
  return words;
}

export interface Merged {
  added: StandingCheck[];
  retired: StandingCheck[];
  /** The oldest checks, which made room, and new ones that are too long to store. */
  dropped: string[];
}

/** Takes in the runs of a branch that was merged, oldest first. `waived` has the keys of its waived findings. */
export function takeInMerge(memory: TeamMemory, all: readonly RunRecord[], source: string, waived: string[]): Merged {
  const runs = all.filter(({ id }) => !memory.mergedRuns.includes(id));
  const proved = provedBy(runs);
  const planned = runs.filter(isOnBranch).flatMap(({ plan }) => plan?.retiredChecks ?? []);
  const found = runs.flatMap(allFindings).map(({ key }) => key);
  const isWaived = (key: string): boolean => waived.includes(key) && found.includes(key);
  const retired = memory.checks.filter((one) => planned.some(({ id }) => id === one.id) || isWaived(standingKey(one)));
  const merged: Merged = { added: [], retired, dropped: [] };
  memory.checks = memory.checks.filter((check) => !retired.includes(check));
  for (const draft of proved) {
    if (JSON.stringify(draft).length > MEMORY_LIMITS.checkCharacters) merged.dropped.push(draft.criterion);
    else merged.added.push({ id: `S${memory.nextCheck++}`, ...draft, source });
  }
  const replaced = new Set(merged.added.map(standingKey));
  memory.checks = [...memory.checks.filter((check) => !replaced.has(standingKey(check))), ...merged.added];
  const oldest = memory.checks.splice(0, Math.max(memory.checks.length - MEMORY_LIMITS.checks, 0));
  merged.dropped.push(...oldest.map(({ criterion }) => criterion));
  if (proved.length + retired.length > 0) {
    memory.mergedRuns = [...memory.mergedRuns, ...runs.map(({ id }) => id)].slice(-MEMORY_LIMITS.events);
  }
  return merged;
}

/** False for a run whose last commit never reached the branch. */
function isOnBranch({ git, mayCommit }: RunRecord): boolean {
  return mayCommit && git.head !== undefined && git.head === git.pushed;
}

type Draft = Pick<StandingCheck, "criterion" | "steps" | "files">;

/** The criteria whose recorded steps proved or held them, unless a later run on the branch says otherwise. */
function provedBy(runs: readonly RunRecord[]): Draft[] {
  const drafts = new Map<string, Draft>();
  for (const run of runs.filter(isOnBranch)) {
    for (const text of run.plan?.outdatedCriteria ?? []) drafts.delete(text);
    const files = run.files.map(({ path }) => path).slice(0, MEMORY_LIMITS.paths);
    for (const { text, status, checks, walk } of criteriaOf(run)) {
      const isShown = checks.some(({ kind, shows }) => kind !== "test" && (shows === "proved" || shows === "held"));
      if (status === "failed") drafts.delete(text);
      else if (walk && isShown) drafts.set(text, { criterion: text, steps: [...walk.steps], files });
    }
  }
  return [...drafts.values()];
}

/** The checks in the order in which they are replayed: by the longest path that they share with a changed file. */
export function nearestFirst(checks: readonly StandingCheck[], changed: readonly string[]): StandingCheck[] {
  const prefixes = (path: string): string[] =>
    path.split("/").map((_, end, parts) => parts.slice(0, end + 1).join("/"));
  const [files, folders] = [new Set(changed), new Set(changed.flatMap(prefixes))];
  const nearness = (path: string): number =>
    files.has(path) ? 1000 : prefixes(path).filter((prefix) => folders.has(prefix)).length;
  const scores = new Map(checks.map((check) => [check, Math.max(0, ...check.files.map(nearness))]));
  return checks.toReversed().sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
}
