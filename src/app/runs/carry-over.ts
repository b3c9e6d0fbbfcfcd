import type { RunRecord, Waiver } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import type { Thread } from "../../store/threads.ts";

function ruledSwarm(record: RunRecord): StageRecord | undefined {
  return record.stages.findLast((stage) => stage.swarm?.phase === "ruled");
}

/**
 * Gives a run what the thread's other runs have left: finding numbers, waivers and an earlier review. This happens when
 * it starts and not when it is asked for, since the run ahead of it may still have been working then.
 */
export function carryOver(
  record: RunRecord,
  thread: Pick<Thread, "waivers" | "nextFinding">,
  others: readonly RunRecord[],
): RunRecord {
  const nextFinding = Math.max(record.nextFinding, thread.nextFinding, ...others.map((other) => other.nextFinding));
  const carried = { ...record, nextFinding, waivers: mergeWaivers(record.waivers, thread.waivers) };
  if (record.pipeline === "update" && record.stages.length === 0) {
    return { ...carried, earlierChecks: checksOf(others.filter(({ git }) => git.branch === record.git.branch)) };
  }
  if (record.pipeline !== "review" || record.stages.length > 0) return carried;
  const earlier = others.findLast(
    (other) => other.pipeline === "review" && other.git.branch === record.git.branch && ruledSwarm(other),
  );
  const stage = earlier && ruledSwarm(earlier);
  if (!earlier || !stage?.swarm) return carried;
  // A review that left files unread has not covered its commit.
  const reviewedCommit = stage.swarm.unreadFiles.length === 0 ? stage.swarm.commit : earlier.git.reviewedCommit;
  // Waived findings go along too, so that they are known again when a scanner quotes a line more or less.
  const earlierFindings = [...earlier.earlierFindings, ...stage.findings].filter(
    ({ status }) => status === "open" || status === "waived",
  );
  return { ...carried, earlierFindings, git: { ...record.git, reviewedCommit } };
}

/** For a criterion or a measurement that several runs had, the last one's result counts. */
function checksOf(runs: readonly RunRecord[]): RunRecord["earlierChecks"] {
  const stages = runs.flatMap((run) => run.stages);
  const commands = stages.flatMap((stage) => stage.commands).filter(({ purpose }) => purpose === "command");
  const shots = stages.flatMap((stage) => stage.screenshots).flatMap((check) => check.shots);
  const checked = stages.flatMap((stage) => stage.criteria).filter(({ status }) => status !== "not-checked");
  const criteria = new Map(checked.map((result) => [result.criterion, result]));
  const findings = new Map(stages.flatMap((stage) => stage.findings).map((finding) => [finding.key, finding]));
  return {
    commands: [...new Set(commands.map(({ command }) => command))],
    routes: [...new Set(shots.map(({ route }) => route))],
    criteria: [...criteria.values()].filter(({ status }) => status === "passed"),
    dismissed: [...findings.values()].filter(
      ({ source, status }) => source === "measurement" && status === "dismissed",
    ),
  };
}

/** The first waiver of each finding stands. */
export function mergeWaivers(...lists: Waiver[][]): Waiver[] {
  return lists.flat().filter(({ key }, index, all) => all.findIndex((waiver) => waiver.key === key) === index);
}
