import type { Task } from "../../core/task.ts";

const LONGEST_SUBJECT = 72;
const CONVENTIONAL = /^[a-z]+(?:\([^)]*\))?!?: /;

/** One line that a forge reads as text: it mentions nobody, closes no issue and switches no CI off. */
export function plainSubject(text: string): string {
  const line = (text.trim().split(/[\r\n]/)[0] ?? "")
    .replace(/\p{Cc}/gu, " ")
    .replace(/(^|[^\w`])@(?=\w)/g, "$1")
    .replace(/(#|\bGH-|\/(?:issues|pull)\/)(?=\d)/gi, "$1 ")
    .replace(/\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]/gi, "($1)");
  const characters = [...line];
  return characters.length > LONGEST_SUBJECT ? `${characters.slice(0, LONGEST_SUBJECT - 1).join("")}…` : line;
}

/** Gives a subject a Conventional Commits prefix when most of the history has one. */
export function inStyle(subject: string, type: string, history: readonly string[]): string {
  const conventional = history.filter((line) => CONVENTIONAL.test(line)).length * 2 > history.length;
  if (!conventional || CONVENTIONAL.test(subject)) return subject;
  return `${type}: ${subject.charAt(0).toLowerCase()}${subject.slice(1)}`;
}

export function commitMessage({ name, email }: Task["requester"], subject: string, details = ""): string {
  const credit = email && `Co-authored-by: ${name.replace(/[<>\r\n]/g, "")} <${email}>`;
  return [subject, details, credit].filter(Boolean).join("\n\n");
}
