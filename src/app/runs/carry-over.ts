import { unprovedKey } from "../../core/criteria.ts";
import { criteriaLeftBy } from "../../core/dismiss.ts";
import { blockingFindings, type Finding } from "../../core/finding.ts";
import { allFindings, type RunRecord, type Waiver, wasReviewed } from "../../core/run-record.ts";
import { FINAL_GATE } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { viewName } from "../../core/step.ts";
import { isRouteFinding } from "../../pipeline/findings/routes.ts";
import type { Thread } from "../../store/thread-store.ts";

function ruledSwarm(record: RunRecord): StageRecord | undefined {
  return record.stages.findLast((stage) => stage.swarm?.phase === "ruled");
}

/**
 * Copies finding numbers, waivers and an earlier review from the thread's other runs into a run. This happens when
 * it starts and not when it is asked for, since the run ahead of it may still have been working then.
 */
export function carryOver(
  record: RunRecord,
  thread: Pick<Thread, "waivers" | "nextFinding">,
  others: readonly RunRecord[],
): RunRecord {
  const nextFinding = Math.max(record.nextFinding, thread.nextFinding, ...others.map((other) => other.nextFinding));
  const earlierDismissed = others.flatMap(allFindings).filter(({ debate }) => debate?.label === "dismissed");
  const onBranch = others.filter(({ git, commits }) => git.branch === record.git.branch && commits.length > 0);
  const earlierRetired = onBranch.flatMap(({ plan }) => plan?.retiredChecks ?? []).map(({ id }) => id);
  const carried = {
    ...record,
    nextFinding,
    earlierDismissed,
    earlierRetired,
    waivers: mergeWaivers(record.waivers, thread.waivers),
  };
  if (record.stages.length > 0) return carried;
  if (record.pipeline !== "review") {
    const before = others.filter(({ git, stages }) => git.branch === record.git.branch && stages.length > 0);
    if (before.length === 0) return carried;
    const task = { ...record.task, earlierRequests: requestsOf(before) };
    const left = { earlierFindings: leftOpenBy(before), earlierUnfinished: leftUnfinished(before) };
    return {
      ...carried,
      ...left,
      earlierUnproved: leftUnproved(before, carried.waivers),
      task,
      earlierChecks: checksOf(before),
    };
  }
  const earlier = others.findLast(
    (other) => other.pipeline === "review" && other.git.branch === record.git.branch && ruledSwarm(other),
  );
  const stage = earlier && ruledSwarm(earlier);
  if (!earlier || !stage?.swarm) return carried;
  // A review that left files unread, or findings out, has not covered its commit.
  const reviewedCommit =
    stage.swarm.unreadFiles.length === 0 && !stage.leftOut ? stage.swarm.commit : earlier.git.reviewedCommit;
  // Waived findings are carried too, so that they are recognised when a scanner quotes a line more or less.
  const earlierFindings = [...earlier.earlierFindings, ...stage.findings].filter(
    ({ status }) => status === "open" || status === "waived",
  );
  return { ...carried, earlierFindings, git: { ...record.git, reviewedCommit } };
}

/** What people asked for in runs that made commits, so that a later run does not undo it. */
function requestsOf(runs: readonly RunRecord[]): string[] {
  return runs
    .filter(({ commits }) => commits.length > 0)
    .flatMap(({ task }) => [
      ...task.instructions,
      ...task.feedback.flatMap(({ messages }) => messages.at(-1)?.text ?? []),
    ]);
}

/**
 * Blocking findings in the App's own work that no later check would raise again by itself: a model's, and criteria that
 * failed. Without them, any small follow-up would turn a partial pull request green.
 */
function leftOpenBy(runs: readonly RunRecord[]): Finding[] {
  const open = new Map<string, Finding>();
  for (const run of runs) {
    for (const finding of [...run.earlierFindings, ...allFindings(run)]) {
      const lasts = finding.source === "model" || finding.key.startsWith("criterion:");
      const counts = run.pipeline !== "review" || open.has(finding.id);
      if (lasts && counts && blockingFindings([finding], run.blockingSeverity).length > 0)
        open.set(finding.id, finding);
      else open.delete(finding.id);
    }
  }
  return [...open.values()];
}

/** Without these, a follow-up that proves its own criteria would turn the whole pull request green. */
function leftUnproved(runs: readonly RunRecord[], waivers: Waiver[]): RunRecord["earlierUnproved"] {
  return criteriaLeftBy(runs)
    .filter(({ status, text }) => status === "unproved" && !waivers.some(({ key }) => key === unprovedKey(text)))
    .map(({ id, text, stays }) => ({ id, text, stays }));
}

/** True if an earlier run pushed work and then stopped. Open findings do not count, since they are carried over. */
function leftUnfinished(runs: readonly RunRecord[]): boolean {
  const stopped = ({ stages }: RunRecord): boolean =>
    stages.some(
      ({ kind, status, reason }) =>
        kind !== FINAL_GATE && status !== "passed" && status !== "skipped" && reason?.code !== "findings-open",
    );
  const pushedWork = ({ commits, git }: RunRecord): boolean => commits.some(({ sha }) => sha === git.pushed);
  const deciding = runs.findLast(
    (run) => run.pipeline !== "review" && (stopped(run) ? pushedWork(run) : wasReviewed(run)),
  );
  return deciding !== undefined && stopped(deciding);
}

/** For a criterion or a measurement that several runs had, the last one's result counts. */
function checksOf(runs: readonly RunRecord[]): RunRecord["earlierChecks"] {
  const stages = runs.flatMap((run) => run.stages);
  const commands = stages.flatMap((stage) => stage.commands).filter(({ purpose }) => purpose === "command");
  const shots = stages.flatMap((stage) => stage.screenshots).flatMap((check) => check.shots);
  const checked = stages.flatMap((stage) => stage.criteria).filter(({ status }) => status !== "not-checked");
  const criteria = new Map(checked.map((result) => [result.criterion, result]));
  const findings = new Map(stages.flatMap((stage) => stage.findings).map((finding) => [finding.key, finding]));
  const views = runs.flatMap((run) => [
    ...(run.plan?.views ?? []),
    ...run.stages.flatMap((stage) => stage.views ?? []),
  ]);
  // A route that answered with an error has no screenshot.
  const unseen = [...findings.values()].filter(isRouteFinding).flatMap(({ location }) => location.route ?? []);
  return {
    commands: [...new Set(commands.map(({ command }) => command))],
    routes: [...new Set([...shots.map(({ route }) => route), ...unseen])],
    views: [...new Map(views.map((view) => [viewName(view), view])).values()],
    criteria: [...criteria.values()].filter(({ status }) => status === "passed"),
    dismissed: [...findings.values()].filter(
      ({ source, status }) => source === "measurement" && status === "dismissed",
    ),
  };
}

/** The first waiver of each finding stands. */
export function mergeWaivers(...lists: Waiver[][]): Waiver[] {
  return lists
    .flat()
    .filter(
      ({ key, output }, index, all) => all.findIndex((other) => other.key === key && other.output === output) === index,
    );
}
