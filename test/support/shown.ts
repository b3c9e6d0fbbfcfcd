import { markerOf } from "../../src/github/marker.ts";
import { reads } from "../report/rendered.ts";
import type { StandInRepository } from "./github/repository.ts";

// What people see of a run in a repository.

export type Shown = ReturnType<typeof shown>;

/** What people see of the newest run. Comments are given as they read, with their folds open. */
export function shown(repo: StandInRepository) {
  const pull = repo.pulls.at(-1);
  const comment = (number: number | undefined, kind: string) =>
    repo.botComments(number).findLast(({ body }) => markerOf(body)?.split(":")[0] === kind)?.body ?? "";
  const status = reads(comment(1, "status"));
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
    /** On the pull request's head. */
    check: repo.checkRuns.findLast(({ headSha }) => headSha === pull?.headSha),
  };
}

/** Without the backslashes that keep text from being read as Markdown. */
export const plain = (body = "") => body.replace(/\\(?=[^\w\s])/g, "");

/** The newest status comment on a thread, as Markdown without its escapes. */
export function statusOf(repo: StandInRepository, number = 1): string {
  const { body } = repo.botComments(number).findLast((comment) => /^### .*[\s\S]* pipeline/.test(comment.body));
  return plain(body).replaceAll("&nbsp;", " ");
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
