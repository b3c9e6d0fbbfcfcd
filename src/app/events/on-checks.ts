import { LIMITS } from "../../core/limits.ts";
import { hasEnded } from "../../core/run-record.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { StoredRun, Thread } from "../../store/thread-store.ts";
import { answerOutcome } from "../runs/admit.ts";
import { startRun } from "../runs/start.ts";
import type { EventServices } from "../services.ts";
import { type EventContext, openContext } from "./context.ts";
import type { EventOf } from "./event.ts";
import { ciHandOffReply } from "./replies.ts";

/** Unlike a check run, a status does not name its pull requests. */
export async function onStatus(services: EventServices, { branches, ...event }: EventOf<"status">): Promise<void> {
  const { pulls } = services.github.repository(event.place);
  for (const branch of branches) {
    const pullNumbers = (await pulls.forBranch(branch))
      .filter(({ state }) => state === "open")
      .map(({ number }) => number);
    await onChecks(services, { ...event, kind: "checks", pullNumbers });
  }
}

/** One of the repository's own checks has completed, or a run has ended while they may have been failing. */
export async function onChecks(services: EventServices, event: EventOf<"checks">): Promise<void> {
  const { commit } = event;
  const thread = await threadOf(services, event);
  if (!thread?.pullNumber) return;
  const runs = await services.threads.runs(thread.id);
  const last = runs.findLast((run) => run.record.status !== "unchanged" && run.record.mayCommit);
  const isOurs = runs.some(({ record }) => record.commits.some(({ sha }) => sha === commit));
  // Fix CI only after these endings. After any other, the budget is spent, a person cancelled, or a CI fix has failed.
  const gaveUp = last?.record.stages.some(({ kind, status }) => kind === "ci" && status !== "passed");
  const goesOn =
    last?.record.status === "success" ||
    (["findings-open", "earlier-unfinished"].includes(last?.record.reason?.code ?? "") && !gaveUp);
  if (!isOurs || !last || !goesOn || runs.some((run) => !hasEnded(run.record.status))) return;

  const key = `ci:${commit}`;
  if (await services.threads.runOfTrigger(thread.id, key)) return;
  const subject = { number: thread.pullNumber, isPull: true, title: last.record.task.title, body: "" };
  const context = openContext(services, { ...event, key }, subject);
  const pull = await context.pull();
  if (pull?.state !== "open" || pull.head.sha !== commit) return;
  const names = await newlyFailing(context, pull);
  if (names.length === 0 || !(await context.config()).settings.fixCi) return;
  const ciRoundsUsed = roundsSpent(thread, last);
  if (ciRoundsUsed >= LIMITS.ciRounds) return handOff(context, last, names);

  const failedChecks = (await context.repo.checks.failures(commit))
    .filter(({ name }) => names.includes(name))
    .map(({ name, output }) => ({ name, output: services.redact(output) }));
  const task = {
    ...last.record.task,
    instructions: [],
    feedback: [],
    mayBeTalk: undefined,
    failedChecks,
    ciRoundsUsed,
  };
  const outcome = await startRun(context, {
    pipeline: "ci",
    task,
    sender: { login: last.origin.requester },
    cause: "ci",
  });
  if (outcome.kind === "refused" && outcome.reason === "tooMany") await answerOutcome(context, outcome);
}

/** The fix rounds spent on CI so far. One run can take several rounds, and its count includes those of earlier runs. */
function roundsSpent({ ciRounds }: Thread, last: StoredRun): number {
  const counted = last.record.stages.find(({ kind }) => kind === "ci")?.roundsUsed ?? 0;
  return ciRounds === 0 ? 0 : Math.max(ciRounds, counted);
}

async function threadOf(
  { threads }: EventServices,
  { place, branch, pullNumbers }: EventOf<"checks">,
): Promise<Thread | undefined> {
  for (const number of pullNumbers) {
    const thread = await threads.find(place.repositoryId, number);
    if (thread) return thread;
  }
  return branch === undefined ? undefined : threads.findByBranch(place.repositoryId, branch);
}

/** The checks that fail on the head but not on the base. Empty until all have completed, so that one round sees all. */
async function newlyFailing({ repo }: EventContext, pull: PullRequest): Promise<string[]> {
  const checks = await repo.checks.list(pull.head.sha);
  const failed = checks.filter((check) => check.failed).map((check) => check.name);
  if (failed.length === 0 || checks.some((check) => !check.completed)) return [];
  const onBase = await repo.checks.list(pull.base.sha);
  return failed.filter((name) => !onBase.some((check) => check.failed && check.name === name));
}

async function handOff(context: EventContext, last: StoredRun, checks: readonly string[]): Promise<void> {
  const { configured } = last.record.reviewers;
  await context.repo.pulls.requestReviewers(
    context.subject.number,
    configured.length > 0 ? configured : [last.origin.requester],
  );
  await context.reply(ciHandOffReply(checks));
}
