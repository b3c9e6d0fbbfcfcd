import { blockingFindings, type Finding, isAtLeast } from "../core/finding.ts";
import { allFindings, hasEnded, type RunRecord } from "../core/run-record.ts";
import type { Reason } from "../core/stage-record.ts";
import { byUrgency } from "./finding-facts.ts";
import { count, present } from "./format.ts";
import { latestCommands } from "./stage-facts.ts";
import type { RunView } from "./view.ts";

/** The open blocking findings, most severe first, including an earlier review's that are still there. */
export function blockers(record: RunRecord): Finding[] {
  const byId = new Map([...record.earlierFindings, ...allFindings(record)].map((finding) => [finding.id, finding]));
  return byUrgency(blockingFindings([...byId.values()], record.blockingSeverity));
}

/** The run's outcome in one line, such as "Partial: 2 findings are open". */
export function verdict(record: RunRecord): string {
  const named = (status: string): string =>
    record.stages
      .filter((stage) => stage.status === status)
      .map((stage) => stage.name)
      .join(", ");
  switch (record.status) {
    case "queued":
      return "Queued";
    case "running":
      return named("running") ? `Running: ${named("running")}` : "Running";
    case "waiting":
      return record.questions.length > 0
        ? `Waiting: the planner has ${count(record.questions.length, "question")}`
        : "Waiting: the plan needs approval";
    case "success":
      return record.answer && record.commits.length === 0 ? "Success: answered" : "Success: nothing blocking is open";
    case "unchanged":
      return "Unchanged: nothing was committed";
    case "partial": {
      const open = blockers(record).length;
      return open > 0 ? `Partial: ${count(open, "finding is", "findings are")} open` : "Partial: the work is not done";
    }
    case "failed":
      return named("failed") ? `Failed in ${named("failed")}` : "Failed";
    case "cancelled":
      return "Cancelled";
  }
}

/** Caveats that did not block the run, in a few words each. */
export function reservations(record: RunRecord): string[] {
  const findings = allFindings(record);
  const having = (status: string): number => findings.filter((finding) => finding.status === status).length;
  const commands = (outcome: string): number => latestCommands(record).filter((run) => run.outcome === outcome).length;
  const lesser = findings.filter((it) => it.status === "open" && !isAtLeast(it.severity, record.blockingSeverity));
  const unchecked = record.stages.flatMap((stage) => stage.criteria).filter((it) => it.status === "not-checked");
  const withheld = new Set(record.withheld.flatMap((change) => change.paths)).size;
  const preexisting = having("preexisting") || commands("preexisting");
  const flaky = having("flaky") || commands("flaky");
  return present([
    lesser.length && `${count(lesser.length, "finding")} open but not blocking`,
    preexisting && `${count(preexisting, "fault")} already on the base`,
    flaky && count(flaky, "flaky check"),
    commands("no-tests") && "a suite that ran no tests",
    unchecked.length && `${count(unchecked.length, "criterion", "criteria")} not checked`,
    having("waived") && `${count(having("waived"), "finding")} waived`,
    record.testChanges.length && `${count(record.testChanges.length, "change")} to existing tests`,
    withheld && `${count(withheld, "protected file")} not pushed`,
  ]);
}

export interface Problem extends Reason {
  stage?: string;
}

/** Why the run and its stages stopped, each cause once. */
export function problems(record: RunRecord, view: RunView): Problem[] {
  const ofStages = record.stages.flatMap((stage): Problem[] => {
    const explainedByFindings = stage.status === "partial" && !stage.reason?.log && !stage.reason?.remedy;
    const open = blockingFindings(stage.findings, record.blockingSeverity).length > 0;
    const stopped = stage.status === "failed" || (stage.status === "partial" && !(explainedByFindings && open));
    return stage.reason && stopped ? [{ ...stage.reason, stage: stage.name }] : [];
  });
  const own = record.reason;
  const repeats = own && ofStages.some((it) => own.message.includes(it.message) && it.remedy === own.remedy);
  const all = own && !repeats ? [own, ...ofStages.filter((it) => it.message !== own.message)] : ofStages;
  return all.map((problem) => ({ ...problem, remedy: problem.remedy && inCommandsOf(view, problem.remedy) }));
}

function inCommandsOf(view: RunView, text: string): string {
  if (view.commands === "github") return text;
  return text
    .replaceAll(/\b([Cc])omment (?=`?\/orchestrate (?:resume|review))/g, (_, first) =>
      first === "C" ? "Run " : "run ",
    )
    .replaceAll(/(?<!\w)\/(?=orchestrate (?:resume|review)\b)/g, "");
}

export interface NextStep {
  command: string;
  does: string;
}

export function nextSteps(record: RunRecord, view: RunView): NextStep[] {
  if (!hasEnded(record.status) || record.status === "success" || record.status === "unchanged") return [];
  const local = view.commands === "local";
  const step = (words: string, does: string): NextStep => ({
    command: `${local ? "" : "/"}orchestrate ${words}`,
    does,
  });
  const resumeWith = (what: string): string => (local ? `resume "<${what}>"` : `resume <${what}>`);
  if (record.status === "waiting") {
    if (record.questions.length > 0) return [step(resumeWith("your answers"), "plans again with your answers")];
    return [
      step(local ? "resume" : "approve", "approves the plan and starts the work"),
      step(resumeWith("what to change"), "revises the plan"),
    ];
  }
  // Resuming alone does not fix these reasons, and each has its own remedy.
  if (/budget|withheld|earlier-unfinished/.test(record.reason?.code ?? "")) return [];
  const [open] = blockers(record);
  if (record.status !== "partial" || !open) return [step("resume", "goes on from the first unfinished stage")];
  const dismiss = !local && step(`dismiss ${open.id} <reason>`, "waives a finding, under your name");
  if (!record.mayCommit) {
    return present([
      step("review", "reviews again after you have committed fixes"),
      !record.git.sourceRef?.startsWith("refs/pull/") && step("review --fix", "lets the fixers try"),
      dismiss,
    ]);
  }
  return present([
    step("resume", "goes on with fresh fix rounds, on top of any commits that you add to the branch"),
    step(resumeWith("guidance"), "does the same, and tells the agents what to try"),
    dismiss,
  ]);
}

export function runTitle(record: RunRecord): string {
  return record.plan?.title.trim() || record.task.title.trim() || "Untitled task";
}
