import { type Dismissable, dismissables } from "../../core/dismiss.ts";
import { canResume } from "../../core/run-record.ts";
import { BUTTONS } from "../publish/check-run.ts";
import { answerOutcome, isUnderWay, type Outcome } from "../runs/admit.ts";
import { lastRun, resumeLast } from "../runs/resume.ts";
import { startRun } from "../runs/start.ts";
import { steer } from "../runs/steer.ts";
import type { EventServices } from "../services.ts";
import { type Command, parseCommand, startsWork, type WorkCommand } from "../text/command.ts";
import { type CommandLine, findCommandLine } from "../text/command-line.ts";
import { acknowledge, authorise, type EventContext, openContext } from "./context.ts";
import type { EventOf, Person } from "./event.ts";
import { forgetOne, learnFromDismissal, listMemory, remember } from "./on-memory.ts";
import { dismissedReply, helpReply, REPLIES, statusReply, unknownFindingReply, usageReply } from "./replies.ts";

export async function onComment(context: EventContext, { sender, commentId, body }: EventOf<"comment">): Promise<void> {
  const line = findCommandLine(body);
  if (!line || !(await authorise(context, sender))) return;
  const command = await readCommand(context, line);
  if (startsWork(command)) await acknowledge(context, { comment: commentId });
  await executeCommand(context, sender, command);
}

export async function readCommand(context: EventContext, line: CommandLine): Promise<Command> {
  const last = lastRun(await context.services.threads.runs((await context.thread()).id));
  const pipelines = /\brun\b/i.test(line.line) ? (await context.config()).pipelines : [];
  return parseCommand(line, { pipelines, hasUnfinishedRun: last !== undefined && last.record.status !== "success" });
}

/** Executes a command. The caller must have authorised the sender. */
export async function executeCommand(context: EventContext, sender: Person, command: Command): Promise<void> {
  const maySteer = command.kind === "task" && command.text !== "" && command.budgetUsd === undefined;
  if (maySteer && (await steer(context, sender.login, command.text))) return context.reply(REPLIES.steered);
  if (startsWork(command)) return answerOutcome(context, await startWork(context, sender, command));
  const { threads } = context.services;
  const thread = await context.thread();
  switch (command.kind) {
    case "usage":
      return context.reply(usageReply(command.problem, command.typed));
    case "help": {
      const { settings, pipelines } = await context.config();
      return context.reply(helpReply(settings.label, pipelines));
    }
    case "status":
      return context.reply(statusReply(await threads.runs(thread.id), await threads.costUsd(thread.id)));
    case "cancel": {
      const cancelled = await threads.cancel({
        scope: "thread",
        id: thread.id,
        reason: `Cancelled by ${sender.login}.`,
      });
      return context.reply(cancelled.length > 0 ? REPLIES.cancelled : REPLIES.nothingToCancel);
    }
    case "dismiss": {
      const { reply, finding } = await dismiss(context, thread.id, sender, command);
      const learned = finding && (await learnFromDismissal(context, sender, finding, command.reason));
      return context.reply(learned ? `${reply} ${learned}` : reply);
    }
    case "remember":
      return context.reply(await remember(context, sender, command));
    case "memory":
      return context.reply(await listMemory(context));
    case "forget":
      return context.reply(await forgetOne(context, command.id));
  }
}

async function startWork(context: EventContext, sender: Person, command: WorkCommand): Promise<Outcome> {
  const { budgetUsd } = command;
  const asked = { sender, budgetUsd, cause: "command" as const };
  if (command.kind === "review") return startRun(context, { ...asked, pipeline: "review", reportOnly: !command.fix });
  if (command.kind === "update") return startRun(context, { ...asked, pipeline: "update" });
  if (command.kind === "approve") return resumeLast(context, { budgetUsd, approve: true });
  const { text } = command;
  if (command.kind === "run") {
    return startRun(context, { ...asked, text, pipeline: command.pipeline, reportOnly: command.pipeline === "review" });
  }
  const last = lastRun(await context.services.threads.runs((await context.thread()).id));
  const resumes =
    command.kind === "resume" ? !(text && last && isUnderWay(last)) : text !== "" && last?.record.status === "waiting";
  if (resumes) return resumeLast(context, { budgetUsd, text });
  return startRun(context, { ...asked, text, pipeline: context.subject.isPull && !text ? "polish" : "feature" });
}

function dismiss(
  context: EventContext,
  threadId: string,
  sender: Person,
  { id, reason }: { id: string; reason: string },
): Promise<{ reply: string; finding?: Dismissable }> {
  return context.services.threads.change(threadId, async (thread, stored) => {
    const runs = await stored.list();
    const findings = dismissables(runs.map(({ record }) => record));
    const finding = findings.get(id);
    const isWaived = (key: string): boolean => thread.waivers.some((waiver) => waiver.key === key);
    if (!finding) {
      const open = [...findings.values()].filter(({ isOpen, key }) => isOpen && !isWaived(key));
      const ids = open.map((other) => other.id);
      return { reply: unknownFindingReply(id, ids) };
    }
    const { output } = finding;
    if (!thread.waivers.some((waiver) => waiver.key === finding.key && waiver.output === output)) {
      thread.waivers.push({ key: finding.key, by: sender.login, reason, output });
    }
    const last = lastRun(runs);
    const resumable = last !== undefined && canResume(last.record);
    return { reply: dismissedReply(id, finding.title, sender.login, resumable), finding };
  });
}

/** The check run's buttons: Resume, or Re-run, which is a new run of the same pipeline on the same task. */
export async function onButton(services: EventServices, event: EventOf<"button">): Promise<void> {
  const run = await services.threads.findRun(event.runId);
  if (run?.origin.place.repositoryId !== event.place.repositoryId) {
    return services.log.info({ event: event.key }, "Ignored: the button's run is no longer stored");
  }
  const { pipeline, mayCommit } = run.record;
  const task = { ...run.record.task, mayBeTalk: undefined };
  const { number, pullNumber } = await services.threads.get(run.threadId);
  const subject = { number: pullNumber ?? number, isPull: pullNumber !== undefined, title: task.title, body: "" };
  const context = openContext(services, event, subject);
  if (!(await authorise(context, event.sender))) return;
  const outcome =
    event.button === BUTTONS.resume
      ? await resumeLast(context, {}, run.id)
      : await startRun(context, { pipeline, task, reportOnly: !mayCommit, sender: event.sender, cause: "button" });
  await answerOutcome(context, outcome);
}

/** "Re-run all checks" does what Re-run does on the App's newest check run of that commit. */
export async function onRerunAll(services: EventServices, { commit, ...event }: EventOf<"rerun">): Promise<void> {
  const runId = await services.github.repository(event.place).checks.newestExternalId(commit);
  if (runId) await onButton(services, { ...event, kind: "button", runId, button: BUTTONS.rerun });
}
