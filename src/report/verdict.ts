import { blockingFindings, type Finding } from "../core/finding.ts";
import { allFindings, hasEnded, type RunRecord } from "../core/run-record.ts";
import type { Reason } from "../core/stage-record.ts";
import { CRITERIA_UNPROVED, openCriteria, verdictOf } from "../core/verdict.ts";
import { byUrgency } from "./finding-facts.ts";
import { count, present } from "./format.ts";
import { criteriaToTry } from "./summary/criteria.ts";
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
      if (open > 0) return `Partial: ${count(open, "finding is", "findings are")} open`;
      const reasons = verdictOf(record).reasons.concat(record.reason ?? []);
      const isBuilt = reasons.length > 0 && reasons.every(({ code }) => code === CRITERIA_UNPROVED);
      if (!isBuilt || openCriteria(record).some(({ status }) => status === "failed"))
        return "Partial: the work is not done";
      const toTry = criteriaToTry(record).length;
      return `Partial: built; a person has to check ${toTry > 0 ? count(toTry, "criterion", "criteria") : "it"}`;
    }
    case "failed":
      return named("failed") ? `Failed in ${named("failed")}` : "Failed";
    case "cancelled":
      return "Cancelled";
  }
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
    return stage.reason && stopped && stage.reason.code !== CRITERIA_UNPROVED
      ? [{ ...stage.reason, stage: stage.name }]
      : [];
  });
  // Open criteria have rows of their own.
  const isListed = ({ code }: Reason): boolean => code === CRITERIA_UNPROVED && openCriteria(record).length > 0;
  const own = record.reason && !isListed(record.reason) ? record.reason : undefined;
  const repeats = own && ofStages.some((it) => own.message.includes(it.message) && it.remedy === own.remedy);
  const all = own && !repeats ? [own, ...ofStages.filter((it) => it.message !== own.message)] : ofStages;
  const further = record.status === "partial" && record.comparesWithBase ? verdictOf(record).reasons : [];
  const stoppedEarly = record.stages.some(({ status }) => status === "blocked");
  for (const reason of further) {
    const isKnown = reason.code === "findings-open" || all.some(({ code }) => code === reason.code);
    if (!isKnown && !isListed(reason) && !(stoppedEarly && reason.code === CRITERIA_UNPROVED)) all.push(reason);
  }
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

/** What a person can do now, each as a sentence that starts with its command in backticks. */
export function nextSteps(record: RunRecord, view: RunView): string[] {
  if (!hasEnded(record.status) || record.status === "success" || record.status === "unchanged") return [];
  const local = view.commands === "local";
  const step = (words: string, does: string): string => `\`${local ? "" : "/"}orchestrate ${words}\` ${does}.`;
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
  const [toTry] = criteriaToTry(record);
  if (toTry && !open) {
    return present([
      !local && step(`dismiss ${toTry.id} <what you saw>`, "records that you have tried it, under your name"),
      !local && step("resume", "then finishes the run"),
      step(resumeWith("how to check it"), "lets the agents try again for a proof"),
    ]);
  }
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
