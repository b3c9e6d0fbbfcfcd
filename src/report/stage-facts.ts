import type { Usage } from "../core/budget.ts";
import type { Finding } from "../core/finding.ts";
import { type RunRecord, stageUsage } from "../core/run-record.ts";
import { factsOf } from "../core/stage-kinds.ts";
import type {
  CommandRun,
  CriterionResult,
  Round,
  Shot,
  StageRecord,
  StageStatus,
  Swarm,
} from "../core/stage-record.ts";
import type { Step } from "../core/step.ts";
import type { Plan } from "../core/task.ts";
import { findingTally } from "./finding-facts.ts";
import { count, duration, present, tally } from "./format.ts";

export const STAGE_MARKS: Readonly<Record<StageStatus, string>> = {
  pending: "·",
  running: "▸",
  passed: "✓",
  partial: "!",
  failed: "✗",
  skipped: "–",
  blocked: "–",
};

export const CRITERION_STATES = {
  passed: "passed",
  failed: "failed",
  "not-checked": "not checked",
} as const;

export function hasBegun(stage: StageRecord): boolean {
  return !["pending", "skipped", "blocked"].includes(stage.status);
}

/** Skipped stages that would have checked the work, grouped by reason. A builder with nothing to do is no gap. */
export function skippedChecks({ stages }: RunRecord): string[] {
  const skipped = stages.filter(({ status, kind }) => status === "skipped" && factsOf(kind).givesVerdict);
  return [...new Set(skipped.map(({ reason }) => reason?.message))].map((why) => {
    const names = skipped.filter(({ reason }) => reason?.message === why).map(({ name }) => name);
    return present([`Skipped ${names.join(", ")}`, why]).join(": ");
  });
}

/** The time in which some stage was at work, which leaves out the waits for a person between them. */
export function workTime({ stages }: RunRecord, now?: Date): string {
  const spans = stages.flatMap(({ status, startedAt, endedAt }) => {
    const end = endedAt ?? (status === "running" ? now?.toISOString() : undefined);
    return startedAt && end ? [{ from: Date.parse(startedAt), to: Date.parse(end) }] : [];
  });
  let total = 0;
  let countedTo = 0;
  for (const { from, to } of spans.sort((a, b) => a.from - b.from)) {
    total += Math.max(0, to - Math.max(from, countedTo));
    countedTo = Math.max(countedTo, to);
  }
  return spans.length > 0 ? duration(total) : "";
}

export function criteriaTally(criteria: readonly CriterionResult[]): string {
  const having = (status: CriterionResult["status"]): number => criteria.filter((it) => it.status === status).length;
  const amounts = { failed: having("failed"), "not checked": having("not-checked"), passed: having("passed") };
  return tally(amounts, "criterion", "criteria");
}

/** A few words on what the stage is doing, or on how it came out. */
export function stageDetail(stage: StageRecord): string {
  if (stage.status === "running") return stage.activity ?? "";
  if (stage.reason) return stage.reason.message;
  if (stage.status === "pending") return "";
  return present([
    criteriaTally(stage.criteria),
    findingTally(stage.findings),
    stage.rounds.length && count(stage.rounds.length, "fix round"),
  ]).join("; ");
}

/** The commit that a model's verdict is about, for the stages that have one. */
export function judgedCommit(stage: StageRecord): string | undefined {
  if (!hasBegun(stage)) return undefined;
  return stage.judgedCommit ?? (factsOf(stage.kind).reviews ? stage.commit : undefined);
}

/** The commit that the finding's line numbers refer to. */
export function findingCommit(record: RunRecord, finding: Finding): string | undefined {
  const stage = record.stages.find((it) => it.findings.some(({ id }) => id === finding.id));
  return stage?.swarm?.commit ?? stage?.commit ?? record.git.head;
}

/** Each command's newest run. A run on the head wins, since a resumed stage can run after later ones. */
export function latestCommands(record: RunRecord): CommandRun[] {
  const latest = new Map<string, CommandRun>();
  for (const run of record.stages.flatMap((stage) => stage.commands)) {
    if (run.commit === record.git.head || latest.get(run.command)?.commit !== record.git.head) {
      latest.set(run.command, run);
    }
  }
  return [...latest.values()];
}

export function commandResult({ outcome, counts, unfinished }: CommandRun): string {
  const numbers = counts && tally({ failed: counts.failed, passed: counts.passed, skipped: counts.skipped }, "test");
  const words = {
    passed: "passed",
    failed: "failed",
    flaky: "is flaky: it failed, then passed unchanged",
    preexisting: "fails, as it does on the base",
    "no-tests": "ran no tests",
  }[outcome];
  if (unfinished) return `did not finish${numbers ? ` (${numbers})` : ""}`;
  if (!numbers) return words;
  return `${words} (${outcome === "passed" && !counts.failed ? numbers.replace(" passed", "") : numbers})`;
}

export function fixRounds(record: RunRecord): { stage: StageRecord; round: Round }[] {
  return record.stages.flatMap((stage) => stage.rounds.map((round) => ({ stage, round })));
}

/** What the check after a round found, of the findings that the round was for. */
export function roundResult(stage: StageRecord, round: Round): string {
  const check = stage.checks.find((it) => it.afterRound === round.number);
  if (!check) return stage.status === "running" ? "under way" : "not checked again";
  const left = round.findings.filter((id) => check.open.includes(id));
  if (left.length === 0) return "cleared";
  return left.length === round.findings.length ? "still open" : `${left.join(", ")} still open`;
}

export function describeConsensus({ consensusMethod, debateRounds }: Swarm): string {
  const rounds = count(debateRounds, "debate round");
  if (consensusMethod === "no_findings") return "The scanners found nothing, so there was no debate.";
  if (consensusMethod === "agreement") return `Prosecution and defence agreed after ${rounds}.`;
  if (consensusMethod === "conservative_fallback") return `What was still disputed after ${rounds} is kept.`;
  return "There is no consensus yet.";
}

/** Unlike `describeStep`, this shows typed text, expected values and commands. */
export function describeStepInFull(step: Step): string {
  switch (step.action) {
    case "open": {
      const fate = step.intercept && { fail: "fail", hang: "hang", respond: "get a set reply" }[step.intercept.mode];
      return `open ${step.path}${fate ? `, while requests to ${step.intercept?.match} ${fate}` : ""}`;
    }
    case "click":
    case "hover":
      return `${step.action} ${step.target}`;
    case "type":
      return `type "${step.text}" into ${step.target}`;
    case "select":
      return `select "${step.option}" in ${step.target}`;
    case "press":
      return `press ${step.key}${step.target ? ` in ${step.target}` : ""}`;
    case "resize":
      return `resize to ${step.width} × ${step.height}`;
    case "expect":
      return present(["expect", step.target, step.that, step.value !== undefined && `"${step.value}"`]).join(" ");
    case "command":
      return `run ${step.command}, expect exit status ${step.exitCode}${step.outputIncludes && ` and "${step.outputIncludes}"`}`;
  }
}

/** The route, and for a view with steps the name of its state. */
export function viewOfShot({ route, view }: Shot): string {
  return view ? `${route}, ${view}` : route;
}

/** True if the base and the head look the same in it, so that its pictures would show nothing. */
export function isIdentical({ before, changed }: Shot): boolean {
  return before !== undefined && changed === undefined;
}

/** Names a set of screenshots by the fix round after which it was taken. */
export function screenshotSetName(afterRound: number): string {
  return afterRound === 0 ? "First look" : `After fix round ${afterRound}`;
}

/** Each builder's part of the plan, under its title. */
export function plannedWork(plan: Plan | undefined): [title: string, text: string | undefined][] {
  return Object.entries({ Backend: plan?.backend, Frontend: plan?.frontend, "Other work": plan?.other });
}

/** The stages that called a model. */
export function usageByStage({ stages }: RunRecord): { name: string; usage: Usage }[] {
  return stages.map((stage) => ({ name: stage.name, usage: stageUsage(stage) })).filter(({ usage }) => usage.calls > 0);
}

const LEFT_OUT_AS = { picture: "pictures", font: "fonts", "lock file": "lock files", generated: "generated" };

/** The files that needed no review, under a label for each kind. */
export function leftOutGroups({ leftOutFiles, generatedFiles }: Swarm): [label: string, paths: string[]][] {
  const files = leftOutFiles ?? generatedFiles.map((path) => ({ path, kind: "generated" as const }));
  return [...new Set(files.map(({ kind }) => kind))].map((kind) => [
    `Left out as ${LEFT_OUT_AS[kind]}`,
    files.filter((file) => file.kind === kind).map(({ path }) => path),
  ]);
}
