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
  if (record.pipeline !== "review" || record.stages.length > 0) return carried;
  const earlier = others.findLast(
    (other) => other.pipeline === "review" && other.git.branch === record.git.branch && ruledSwarm(other),
  );
  const stage = earlier && ruledSwarm(earlier);
  if (!earlier || !stage?.swarm) return carried;
  const isWaived = (key: string): boolean => carried.waivers.some((waiver) => waiver.key === key);
  // A review that left files unread has not covered its commit.
  const reviewedCommit = stage.swarm.unreadFiles.length === 0 ? stage.swarm.commit : earlier.git.reviewedCommit;
  const earlierFindings = [...earlier.earlierFindings, ...stage.findings].filter(
    ({ status, key }) => status === "open" && !isWaived(key),
  );
  return { ...carried, earlierFindings, git: { ...record.git, reviewedCommit } };
}

/** The first waiver of each finding stands. */
export function mergeWaivers(...lists: Waiver[][]): Waiver[] {
  return lists.flat().filter(({ key }, index, all) => all.findIndex((waiver) => waiver.key === key) === index);
}
