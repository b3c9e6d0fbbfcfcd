import type { RunRecord } from "../../core/run-record.ts";

const NOT_ADDRESSED = "This was not addressed.";

/** What a pipeline that changed nothing has to say: the summaries of the last agents that ran, or why none did. */
export function resultOf({ stages }: RunRecord): string | undefined {
  if (stages.every(({ status }) => status === "skipped")) return stages[0]?.reason?.message;
  const spoke = stages.filter(({ kind, summary }) => (kind === "agent" || kind === "gate") && summary);
  const heard = new Set(spoke.flatMap(({ dependsOn }) => dependsOn));
  return spoke.flatMap(({ name, summary }) => (heard.has(name) ? [] : [summary])).join("\n\n") || undefined;
}

/** Replies to the feedback that no agent has replied to. */
export function answerEveryThread(record: RunRecord): void {
  if (record.status === "failed" || record.status === "cancelled") return;
  const commit = record.commits[0]?.sha;
  const summary = record.stages.find(({ name }) => name === record.commits[0]?.stage)?.summary;
  const general =
    summary && `No agent answered this thread, so check that it was dealt with. On the whole run: ${summary}`;
  const text = record.answer ?? general ?? `${NOT_ADDRESSED} ${record.reason?.message ?? ""}`.trim();
  for (const { id } of record.task.feedback) {
    if (!record.replies.some((reply) => reply.id === id)) record.replies.push({ id, text, commit });
  }
}

/** What was said when a run ended does not hold once it goes on. Only the planner's answer does, which skips the rest. */
export function withdrawResults(record: RunRecord): void {
  const { answer, stages, replies } = record;
  if (stages.some(({ kind, summary }) => kind === "plan" && answer !== undefined && summary === answer)) return;
  record.answer = undefined;
  record.replies = replies.filter(({ text }) => text !== answer && !text.startsWith(NOT_ADDRESSED));
}
