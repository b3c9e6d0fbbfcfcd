import { BRANCH_PREFIX, branchName, freeBranchNames, isBranchBlocked } from "../../core/branch-name.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { Thread } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { type Refusal, refused } from "./admit.ts";

/** Where a run works: on an open pull request, or on a branch that has none yet. */
export interface Target {
  kind: "target";
  defaultBranch: string;
  branch: string;
  pull?: PullRequest;
}

/** The refusal for an archived repository or a closed subject, where no run can be started or resumed. */
export async function refuseIfClosed(context: EventContext): Promise<Refusal | undefined> {
  if ((await context.details()).archived) return refused("archived");
  const current = context.subject.isPull ? await context.pull() : await context.repo.issues.get(context.subject.number);
  return current?.state === "open" ? undefined : refused("closed");
}

export async function findTarget(context: EventContext, thread: Thread): Promise<Target | Refusal> {
  const refusal = await refuseIfClosed(context);
  if (refusal) return refusal;
  const { defaultBranch } = await context.details();
  const pull = await context.pull();
  if (pull) return { kind: "target", defaultBranch, branch: pull.head.ref, pull };
  if (!(await context.repo.branchHead(defaultBranch))) return refused("empty");
  return { kind: "target", defaultBranch, ...(await issueBranch(context, thread)) };
}

/** The same work never gets a second pull request, and somebody else's branch or a closed one is never reused. */
async function issueBranch({ repo, subject }: EventContext, thread: Thread): Promise<Pick<Target, "branch" | "pull">> {
  const branches = await repo.branchesStartingWith(BRANCH_PREFIX);
  if (thread.branch) {
    const pulls = await repo.pulls.forBranch(thread.branch);
    const pull = pulls.find(({ state }) => state === "open");
    const canPush = branches.includes(thread.branch) || !isBranchBlocked(thread.branch, branches);
    if (pull || (pulls.length === 0 && canPush)) return { branch: thread.branch, pull };
  }
  // Without its thread, as after a lost database, an issue still finds the App's open pull request by its branch.
  const wanted = branchName(subject.title, subject.number);
  for (const branch of branches.filter((name) => name.replace("/", "-").startsWith(wanted.replace("/", "-")))) {
    const pull = (await repo.pulls.forBranch(branch)).find(({ state, own }) => state === "open" && own);
    if (pull) return { branch, pull };
  }
  const names = freeBranchNames(wanted, branches);
  for (;;) {
    const branch = names.next().value;
    if ((await repo.pulls.forBranch(branch)).length === 0) return { branch };
  }
}
