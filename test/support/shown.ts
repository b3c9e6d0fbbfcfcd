import { markerOf } from "../../src/github/marker.ts";
import { reads } from "../report/rendered.ts";
import type { StandInRepository } from "./github/repository.ts";

// What people see of a run in a repository.

/**
 * What a reader who follows the links gets of the newest run on a thread, as Markdown: the pull request's description
 * if the status comment refers to it, and then the status comment.
 */
function report(repo: StandInRepository, number: number): string {
  const key = repo
    .botComments(number)
    .map(({ body }) => markerOf(body))
    .findLast((marker) => marker?.startsWith("status:"));
  const comments = repo.issues
    .flatMap((issue) => repo.botComments(issue.number))
    .filter(({ body }) => key && markerOf(body) === key);
  const status = comments.find(({ body }) => !/with its \[\w+\]|\) is on the issue/.test(body))?.body ?? "";
  const described = /^The \[description\]\(\S+\/(\d+)\) has the evidence/m.exec(status)?.[1];
  return described ? `${repo.pull(Number(described)).body}\n\n${status}` : status;
}

export type Shown = ReturnType<typeof shown>;

/** What people see of the newest run. Comments are given as they read, with their folds open. */
export function shown(repo: StandInRepository) {
  const pull = repo.pulls.at(-1);
  const comment = (number: number | undefined, kind: string) =>
    repo.botComments(number).findLast(({ body }) => markerOf(body)?.split(":")[0] === kind)?.body ?? "";
  const status = reads(report(repo, 1));
  const chain = status.split("\n").find((line) => line.includes(" → ")) ?? "";
  const links = [...chain.matchAll(/(\S+) (?:✓|\((\w+)\))/g)];
  const commits = pull ? repo.commits(pull.branch) : [];
  return {
    status,
    verdict: status.split("\n")[0],
    stages: Object.fromEntries(links.map(([, name, state = "passed"]) => [name, state])),
    uiReview: reads(comment(pull?.number, "ui-review")),
    swarm: reads(comment(pull?.number, "swarm")),
    pull,
    commits,
    subjects: commits.map(({ subject }) => subject),
    history: commits.map(labelOf),
    /** On the pull request's head. */
    check: repo.checkRuns.findLast(({ headSha }) => headSha === pull?.headSha),
  };
}

/** Without the backslashes that keep text from being read as Markdown. */
export const plain = (body = "") => body.replace(/\\(?=[^\w\s])/g, "");

/** The report of the newest run on a thread, as Markdown without its escapes. */
export function statusOf(repo: StandInRepository, number = 1): string {
  return plain(report(repo, number)).replaceAll("&nbsp;", " ");
}

export const debateOf = (repo: StandInRepository, number = repo.pull().number) =>
  plain(repo.botComments(number).findLast(({ body }) => body.includes("### Swarm review"))?.body);

/** A finding's verdict and outcome in the table that opens the debate. */
export function rowOf(repo: StandInRepository, id: string): string {
  const cells = new RegExp(`^\\| ${id} \\|.*`, "m").exec(debateOf(repo))?.[0].split(" | ");
  return cells
    ?.slice(3)
    .join(": ")
    .replace(/ in \[.*| \|$/, "");
}

export const subjectsOf = (repo: StandInRepository, branch = repo.pull().branch) =>
  repo.commits(branch).map(({ subject }) => subject);

/** A commit's subject, or for a fix what its body says: "F001, F002 from qa, round 1". */
function labelOf({ subject, message }): string {
  const round = /^From (.+, round \d+)$/m.exec(message)?.[1];
  return round ? `${message.match(/^F\d+(?=: )/gm).join(", ")} from ${round}` : subject;
}

export const historyOf = (repo: StandInRepository, branch = repo.pull().branch) => repo.commits(branch).map(labelOf);
