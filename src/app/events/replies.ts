import { LIMITS } from "../../core/limits.ts";
import { hasEnded, openBlockingFindings } from "../../core/run-record.ts";
import { code, inline } from "../../report/markdown/escape.ts";
import type { StoredRun } from "../../store/thread-store.ts";

export const REPLIES = {
  notAWriter:
    "Orchestrate acts only for people with write access to this repository. One of them can comment `/orchestrate`.",
  queued: "Queued. This starts when the run that is under way here has ended.",
  steered:
    "Added to the task of the run that is under way. Its builder gets this before its next step, and the criteria will follow it.",
  underWay: "A run is already under way here. `/orchestrate status` shows how far it is.",
  tooMany: `This thread has had ${LIMITS.runsPerThreadHour} runs in the last hour, which is the limit. Ask again later.`,
  closed: "This is closed, so nothing was started. Reopen it and ask again.",
  pullClosed: "That run's pull request is closed. Reopen it, or comment `/orchestrate` to start afresh.",
  empty: "This repository has no commits yet, so there is nothing to branch from. Push a first commit and ask again.",
  needsPull: "That command works on a pull request, and this issue has no open one. `/orchestrate` builds it.",
  forkUpdate: "Orchestrate cannot push to a fork, so it cannot update this branch. `/orchestrate review` still works.",
  nothingToResume: "There is no unfinished run here to resume. `/orchestrate` starts a new one.",
  nothingToApprove: "No plan is waiting for approval here.",
  questionsFirst: "The planner has questions, and no plan yet. Answer them with `/orchestrate <your answer>`.",
  nothingToCancel: "Nothing is running here.",
  cancelled: "Cancelled. What was committed is kept, and `/orchestrate resume` goes on from there.",
} as const;

export function usageReply(problem: string, typed: string | undefined): string {
  const cause = typed === undefined ? problem : `${problem}: ${code(typed.slice(0, 80))}`;
  return `${cause}. Nothing was started. \`/orchestrate help\` lists the commands.`;
}

export function helpReply(label: string, pipelines: readonly string[]): string {
  return [
    "| Comment | What it does |",
    "|---|---|",
    "| `/orchestrate [text]` | On an issue, builds it. On a pull request, carries out the text; with none, reviews and fixes |",
    "| `/orchestrate review [--fix]` | Has the swarm review the pull request. It commits only with `--fix` |",
    "| `/orchestrate swarm` | The same as `review --fix` |",
    "| `/orchestrate run <pipeline> [text]` | Runs a named pipeline |",
    "| `/orchestrate resume [text]` | Continues the last run from its first unfinished stage |",
    "| `/orchestrate approve` | Approves a waiting plan |",
    "| `/orchestrate update` | Merges the base branch in |",
    "| `/orchestrate dismiss <id> [reason]` | Waives a finding, or a criterion that you have checked yourself |",
    "| `/orchestrate remember: <text>` | Adds a lesson, which later runs in this repository follow |",
    "| `/orchestrate memory` | Lists the lessons and the standing checks |",
    "| `/orchestrate forget <id>` | Removes one of them |",
    "| `/orchestrate cancel` | Stops the work here, and keeps what was committed |",
    "| `/orchestrate status` | Says where the runs here stand |",
    "",
    `\`--budget <usd>\` goes with any command that starts work. The label ${code(label)} does the same as \`/orchestrate\`.`,
    "",
    `Pipelines: ${pipelines.map(code).join(", ")}.`,
  ].join("\n");
}

/** Describes the runs that are under way or queued, or else the last run. */
export function statusReply(runs: readonly StoredRun[], totalUsd: number): string {
  if (runs.length === 0) return "There has been no run here. `/orchestrate` starts one.";
  const unfinished = runs.filter((run) => !hasEnded(run.record.status));
  const lines = (unfinished.length > 0 ? unfinished : runs.slice(-1)).map(statusLine);
  return [...lines, "", `Spent here so far: $${totalUsd.toFixed(2)}.`].join("\n");
}

function statusLine({ record, cancelReason }: StoredRun): string {
  const running = record.stages.filter((stage) => stage.status === "running").map((stage) => code(stage.name));
  const done = record.stages.filter((stage) => stage.status !== "pending" && stage.status !== "running").length;
  const open = openBlockingFindings(record).map((finding) => code(finding.id));
  const status = cancelReason && !hasEnded(record.status) ? "stopping" : record.status;
  return [
    `- Run ${code(record.id)} (${code(record.pipeline)}): **${status}**.`,
    running.length > 0 && `At ${running.join(", ")}, with ${done} of ${record.stages.length} stages behind it.`,
    record.reason && inline(record.reason.message.slice(0, 500)),
    open.length > 0 && `Open findings: ${open.slice(0, 30).join(", ")}${open.length > 30 ? " and more" : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function dismissedReply(id: string, title: string, login: string, resumable: boolean): string {
  const next = resumable ? " `/orchestrate resume` goes on without it." : "";
  return `${code(id)} (${inline(title)}) is waived by ${code(login)}, and will not be raised here again.${next}`;
}

export function unknownFindingReply(id: string, open: readonly string[]): string {
  const others = open.length > 0 ? `The open ones are ${open.slice(0, 30).map(code).join(", ")}.` : "None is open.";
  return `There is no finding ${code(id.slice(0, 20))} here. ${others}`;
}

export function ciHandOffReply(checks: readonly string[]): string {
  const names = checks.slice(0, 30).map((name) => `- [ ] ${code(name)}`);
  return [
    `These checks still fail after ${LIMITS.ciRounds} attempts to fix them, so they need a person:`,
    names.join("\n"),
    "Push a fix, or comment `/orchestrate <what to try>`, which also allows further attempts.",
  ].join("\n\n");
}
