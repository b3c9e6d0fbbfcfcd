import type { Round } from "../../core/stage-record.ts";
import { changeOf, type Run, type StageRun } from "../context.ts";
import { collectChanges } from "./writer.ts";

const LONGEST_SUBJECT = 72;
const CONVENTIONAL = /^[a-z]+(?:\([^)]*\))?!?: /;

export function recentSubjects(run: Run): Promise<string[]> {
  return run.repository.subjects(run.record.git.base ?? run.workspace.head(), 10);
}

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

export interface CommitText {
  subject: string;
  /** The Conventional Commits type, for a history that uses them. */
  type: string;
  details?: string[];
  round?: Round;
}

/** Commits what changed since the snapshot, if anything did. */
export async function commitSince(at: StageRun, snapshot: string, text: CommitText): Promise<string | undefined> {
  const { run } = at;
  const changes = await collectChanges(run, snapshot);
  if (changes.files.length === 0) return undefined;
  const subject = run.agents.redact(plainSubject(inStyle(text.subject.trim(), text.type, await recentSubjects(run))));
  const details = run.agents.redact((text.details ?? []).map(plainSubject).join("\n"));
  const sha = await run.workspace.commit(changes, commitMessage(run, subject, details));
  await recordCommit(at, sha, subject, text.round);
  return sha;
}

export function commitMessage(run: Run, subject: string, details = ""): string {
  const { name, email } = run.record.task.requester;
  const credit = email && `Co-authored-by: ${name.replace(/[<>\r\n]/g, "")} <${email}>`;
  return [subject, details, credit].filter(Boolean).join("\n\n");
}

export async function recordCommit(
  { run, stage }: StageRun,
  sha: string,
  subject: string,
  round?: Round,
): Promise<void> {
  await recordHead(run);
  run.record.commits.push({ sha, subject, stage: stage.name, round: round?.number });
  if (round) round.commit = sha;
  else stage.built = true;
}

/** Makes the record describe the workspace's head. */
export async function recordHead(run: Run): Promise<void> {
  const files = await changeOf(run);
  run.record.files = files.map(({ path, status, oldPath, additions, deletions }) => {
    return { path, status, oldPath, additions, deletions };
  });
  run.record.git.head = run.workspace.head();
}
