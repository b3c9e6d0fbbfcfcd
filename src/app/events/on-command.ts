import { allFindings, canResume } from "../../core/run-record.ts";
import { cancelRuns } from "../../store/sql/cancel.ts";
import { threadRuns } from "../../store/sql/runs.ts";
import { changeThread, otherRunsCostUsd } from "../../store/sql/threads.ts";
import { isUnderWay, type Outcome } from "../runs/admit.ts";
import { lastRun, resumeLast } from "../runs/resume.ts";
import { startRun } from "../runs/start.ts";
import { type Command, parseCommand, startsWork, type WorkCommand } from "../text/command.ts";
import { type CommandLine, findCommandLine } from "../text/command-line.ts";
import { authorise } from "./authorise.ts";
import type { EventOf, Person } from "./event.ts";
import { acknowledge, answerOutcome } from "./outcome.ts";
import { dismissedReply, helpReply, REPLIES, statusReply, unknownFindingReply, usageReply } from "./replies.ts";
import type { Visit } from "./visit.ts";

export async function onComment(visit: Visit, { sender, commentId, body }: EventOf<"comment">): Promise<void> {
  const line = findCommandLine(body);
  if (!line || !(await authorise(visit, sender))) return;
  const command = await readCommand(visit, line);
  if (startsWork(command)) await acknowledge(visit, { comment: commentId });
  await obey(visit, sender, command);
}

export async function readCommand(visit: Visit, line: CommandLine): Promise<Command> {
  const last = lastRun(await threadRuns(visit.services.database, (await visit.thread()).id));
  const pipelines = /\brun\b/i.test(line.line) ? (await visit.config()).pipelines : [];
  return parseCommand(line, { pipelines, hasUnfinishedRun: last !== undefined && last.record.status !== "success" });
}

/** Carries out the command of someone who has been authorised. */
export async function obey(visit: Visit, sender: Person, command: Command): Promise<void> {
  if (startsWork(command)) return answerOutcome(visit, await startWork(visit, sender, command));
  const { database } = visit.services;
  const thread = await visit.thread();
  switch (command.kind) {
    case "usage":
      return visit.reply(usageReply(command.problem, command.typed));
    case "help": {
      const { settings, pipelines } = await visit.config();
      return visit.reply(helpReply(settings.label, pipelines));
    }
    case "status":
      return visit.reply(
        statusReply(await threadRuns(database, thread.id), await otherRunsCostUsd(database, thread.id, "")),
      );
    case "cancel": {
      const cancelled = await cancelRuns(database, {
        scope: "thread",
        id: thread.id,
        reason: `Cancelled by ${sender.login}.`,
      });
      return visit.reply(cancelled.length > 0 ? REPLIES.cancelled : REPLIES.nothingToCancel);
    }
    case "dismiss":
      return visit.reply(await dismiss(visit, thread.id, sender, command));
  }
}

async function startWork(visit: Visit, sender: Person, command: WorkCommand): Promise<Outcome> {
  const { budgetUsd } = command;
  const asked = { sender, budgetUsd, cause: "command" as const };
  if (command.kind === "review") return startRun(visit, { ...asked, pipeline: "review", reportOnly: !command.fix });
  if (command.kind === "update") return startRun(visit, { ...asked, pipeline: "update" });
  if (command.kind === "approve") return resumeLast(visit, { budgetUsd, approve: true });
  const { text } = command;
  if (command.kind === "run") {
    return startRun(visit, { ...asked, text, pipeline: command.pipeline, reportOnly: command.pipeline === "review" });
  }
  const last = lastRun(await threadRuns(visit.services.database, (await visit.thread()).id));
  const resumes =
    command.kind === "resume" ? !(text && last && isUnderWay(last)) : text !== "" && last?.record.status === "waiting";
  if (resumes) return resumeLast(visit, { budgetUsd, text });
  return startRun(visit, { ...asked, text, pipeline: visit.subject.isPull && !text ? "polish" : "feature" });
}

function dismiss(
  visit: Visit,
  threadId: string,
  sender: Person,
  { id, reason }: { id: string; reason: string },
): Promise<string> {
  return changeThread(visit.services.database, threadId, async (thread, sql) => {
    const runs = await threadRuns(sql, threadId);
    const findings = new Map(
      runs
        .flatMap(({ record }) => [...record.earlierFindings, ...allFindings(record)])
        .map((finding) => [finding.id, finding]),
    );
    const finding = findings.get(id);
    const isWaived = (key: string): boolean => thread.waivers.some((waiver) => waiver.key === key);
    if (!finding) {
      const open = [...findings.values()].filter(({ status, key }) => status === "open" && !isWaived(key));
      return unknownFindingReply(
        id,
        open.map((other) => other.id),
      );
    }
    const output = finding.key.startsWith("command:") ? finding.evidence : undefined;
    if (!thread.waivers.some((waiver) => waiver.key === finding.key && waiver.output === output)) {
      thread.waivers.push({ key: finding.key, by: sender.login, reason, output });
    }
    const last = lastRun(runs);
    return dismissedReply(id, finding.title, sender.login, last !== undefined && canResume(last.record));
  });
}
