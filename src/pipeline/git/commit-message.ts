import { type Finding, SEVERITIES } from "../../core/finding.ts";
import type { Task } from "../../core/task.ts";

const LONGEST_SUBJECT = 72;
const CONVENTIONAL = /^[a-z]+(?:\([^)]*\))?!?: /;

/** One line that a forge reads as text: it mentions nobody, closes no issue and switches no CI off. */
export function plainSubject(text: string, longest = LONGEST_SUBJECT): string {
  const line = (text.trim().split(/[\r\n]/)[0] ?? "")
    .replace(/\p{Cc}/gu, " ")
    .replace(/(^|[^\w`])@(?=\w)/g, "$1")
    .replace(/(#|\bGH-|\/(?:issues|pull)\/)(?=\d)/gi, "$1 ")
    .replace(/\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]/gi, "($1)");
  const characters = [...line];
  return characters.length > longest ? `${characters.slice(0, longest - 1).join("")}…` : line;
}

/** Names the most severe of the findings that a commit fixes. The title is cut so that the count of the others stays. */
export function fixSubject(findings: readonly Pick<Finding, "title" | "severity">[]): string {
  const [worst, ...others] = findings.toSorted(
    (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
  const more = others.length > 0 ? `, and ${others.length} more` : "";
  return plainSubject(`Fix: ${worst?.title.trim().replace(/\.$/, "")}`, LONGEST_SUBJECT - more.length) + more;
}

/** Gives a subject a Conventional Commits prefix when most of the history has one. */
export function inStyle(subject: string, type: string, history: readonly string[]): string {
  const conventional = history.filter((line) => CONVENTIONAL.test(line)).length * 2 > history.length;
  if (!conventional || CONVENTIONAL.test(subject)) return subject;
  if (subject.toLowerCase().startsWith(`${type}: `)) return type + subject.slice(type.length);
  return `${type}: ${subject.charAt(0).toLowerCase()}${subject.slice(1)}`;
}

export function commitMessage({ name, email }: Task["requester"], subject: string, details = ""): string {
  const credit = email && `Co-authored-by: ${name.replace(/[<>\r\n]/g, "")} <${email}>`;
  return [subject, details, credit].filter(Boolean).join("\n\n");
}
