import type { Lesson, Merged, StandingCheck, TeamMemory } from "../../core/team-memory.ts";
import { present, shorten } from "../format.ts";
import { code, inline } from "./escape.ts";

/** GitHub takes 65,536 characters in a comment. */
const ROOM = 60_000;

function scopeOf({ paths }: Lesson): string {
  return paths.length > 0 ? `for ${paths.map(code).join(", ")}` : "for the whole repository";
}

function sourceOf({ source }: { source: string }): string {
  return /^#\d+$/.test(source) ? source : code(source);
}

function checkLine(check: StandingCheck, length = 200): string {
  return `- ${code(check.id)} ${inline(shorten(check.criterion, length))} (from ${sourceOf(check)})`;
}

function list(title: string, lines: readonly string[]): string {
  return lines.length > 0 ? `${title}\n\n${lines.join("\n")}` : "";
}

export function rememberedReply(lesson: Lesson): string {
  return `Remembered as ${code(lesson.id)}, ${scopeOf(lesson)}. \`/orchestrate forget ${lesson.id}\` removes it.`;
}

export function forgottenReply(id: string, words: string | undefined): string {
  if (words === undefined) return `There is no ${code(id)} to forget. \`/orchestrate memory\` lists what there is.`;
  return `Forgot ${code(id)}: ${inline(shorten(words, 600))}`;
}

/** Lists every entry. Their texts are shortened when they would not fit into one comment. */
export function memoryReply({ lessons, checks }: TeamMemory): string {
  if (lessons.length + checks.length === 0) {
    return "There are no lessons and no standing checks yet. `/orchestrate remember: <text>` adds a lesson, and the proved criteria of a merged pull request become standing checks.";
  }
  const render = (length: number): string => {
    const lessonLines = lessons.map((lesson) => {
      const facts = `${scopeOf({ ...lesson, paths: lesson.paths.slice(0, length / 30) })}, by ${code(lesson.author)}`;
      return `- ${code(lesson.id)} ${inline(shorten(lesson.text, length))} (${facts} in ${sourceOf(lesson)})`;
    });
    const checkLines = checks.map((check) => checkLine(check, length));
    const hint = "`/orchestrate forget <id>` removes one.";
    return present([list("### Lessons", lessonLines), list("### Standing checks", checkLines), hint]).join("\n\n");
  };
  return [600, 200, 80].map(render).find(({ length }) => length < ROOM) ?? render(30).slice(0, ROOM);
}

export function mergeReply({ added, retired, dropped }: Merged): string {
  const lines = (checks: readonly StandingCheck[]): string[] => checks.slice(0, 50).map((check) => checkLine(check));
  return present([
    list("These are now standing checks, which later runs and reviews replay:", lines(added)),
    list("These standing checks are retired, since this changed them on purpose:", lines(retired)),
    list(
      "The memory has no room for these:",
      dropped.slice(0, 50).map((criterion) => `- ${inline(shorten(criterion, 200))}`),
    ),
  ]).join("\n\n");
}
