import { branchName } from "../../core/branch-name.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { Thread } from "../../store/sql/threads.ts";
import type { Visit } from "../events/visit.ts";
import { type Refusal, refused } from "./admit.ts";

/** Where a run works: on an open pull request, or on a branch that has none yet. */
export interface Target {
  kind: "target";
  defaultBranch: string;
  branch: string;
  pull?: PullRequest;
}

/** Why nothing can be started or resumed on the subject, if that is so. */
export async function obstacle(visit: Visit): Promise<Refusal | undefined> {
  if ((await visit.details()).archived) return refused("archived");
  const current = visit.subject.isPull ? await visit.pull() : await visit.repo.issues.get(visit.subject.number);
  return current?.state === "open" ? undefined : refused("closed");
}

export async function findTarget(visit: Visit, thread: Thread): Promise<Target | Refusal> {
  const refusal = await obstacle(visit);
  if (refusal) return refusal;
  const { defaultBranch } = await visit.details();
  const pull = await visit.pull();
  if (pull) return { kind: "target", defaultBranch, branch: pull.head.ref, pull };
  if (!(await visit.repo.contents.branchHead(defaultBranch))) return refused("empty");
  return { kind: "target", defaultBranch, ...(await issueBranch(visit, thread)) };
}

/** The same work never gets a second pull request, and somebody else's branch or a closed one is never reused. */
async function issueBranch({ repo, subject }: Visit, thread: Thread): Promise<Pick<Target, "branch" | "pull">> {
  if (thread.branch) {
    const pulls = await repo.pulls.forBranch(thread.branch);
    const pull = pulls.find(({ state }) => state === "open");
    if (pull || pulls.length === 0) return { branch: thread.branch, pull };
  }
  const name = branchName(subject.title, subject.number);
  for (let count = 1; ; count++) {
    const branch = count === 1 ? name : `${name}-${count}`;
    const pulls = await repo.pulls.forBranch(branch);
    const pull = pulls.find(({ state, own }) => state === "open" && own);
    if (pull || (pulls.length === 0 && !(await repo.contents.branchHead(branch)))) return { branch, pull };
  }
}
