import { type Criterion, type CriterionCheck, criteriaOf } from "../../core/criteria.ts";
import { failsOnBase } from "../../core/evidence.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { CriterionResult } from "../../core/stage-record.ts";
import { openCriteria } from "../../core/verdict.ts";
import { present, shortSha, tally } from "../format.ts";
import { CRITERION_STATES } from "../stage-facts.ts";

/** `passed` is for a walk that was not compared with the base: an earlier run's, QA's own, or an older release's. */
const STATES = ["proved", "held", "passed", "failed", "unproved", "not checked", "not checked yet"] as const;

export interface CriterionRow {
  id?: string;
  text: string;
  state: (typeof STATES)[number];
  /** How the deciding check came out on the base and on the head, such as `["base", "fails"]`. */
  outcomes: [where: string, result: string][];
  /** Which check that was, where it failed, and who dismissed the criterion. */
  detail: string;
  picture?: string;
  film?: string;
}

const ON_BASE = { passes: "passes", fails: "fails", "cannot-load": "cannot load", "not-run": "not run" };
const ON_HEAD = { passes: "passes", fails: "fails", "not-run": "not run" };

/** One row for each criterion of the plan, and then one for each other walk that asserted something. */
export function criterionRows(record: RunRecord): CriterionRow[] {
  const judged = criteriaOf(record);
  const walks = record.stages.flatMap((stage) => stage.criteria);
  const walked = walks.filter(({ status }) => status !== "not-checked");
  const texts = new Set([...(record.plan?.criteria ?? []), ...walked.map(({ criterion }) => criterion)]);
  const others = [...texts].filter((text) => !judged.some((criterion) => criterion.text === text));
  const walkOf = (text: string): CriterionResult | undefined => walks.findLast(({ criterion }) => criterion === text);
  return [
    ...judged.map((criterion) => judgedRow(criterion, record)),
    ...others.map((text) => walkRow(text, walkOf(text), record)),
  ];
}

/** The criteria that the run has had its chance to prove, and leaves to a person. A failed one is a finding instead. */
export function criteriaToTry(record: RunRecord): Criterion[] {
  if (record.status !== "partial") return [];
  return openCriteria(record).filter((it) => it.status === "unproved" && !wasNotReached(it, record));
}

export function rowTally(rows: readonly CriterionRow[]): string {
  const amounts = STATES.map((state) => [state, rows.filter((row) => row.state === state).length] as const);
  return tally(Object.fromEntries(amounts), "criterion", "criteria");
}

function isUnderWay({ status }: RunRecord): boolean {
  return ["queued", "running", "waiting"].includes(status);
}

/** True when the run stopped before a stage that could have proved the criterion. */
function wasNotReached({ checks }: Criterion, { stages }: RunRecord): boolean {
  const provers = stages.filter(({ kind }) => factsOf(kind).proves);
  return checks.length === 0 && provers.some(({ status }) => ["pending", "blocked", "failed"].includes(status));
}

function judgedRow(criterion: Criterion, record: RunRecord): CriterionRow {
  const { id, text, status, reason, dismissed, checks, walk } = criterion;
  if (status === "unproved" && !dismissed && (isUnderWay(record) || wasNotReached(criterion, record))) {
    return { id, ...walkRow(text, undefined, record) };
  }
  const check = checks.find(({ shows }) => shows === status);
  const detail = present([
    check && describeCheck(check),
    // What is left for a person is explained where it is asked for.
    !criteriaToTry(record).some((open) => open.id === id) && reason,
    dismissed && `Dismissed by ${dismissed.by}${dismissed.reason ? `: ${dismissed.reason}` : "."}`,
  ]).join(" ");
  const outcomes = check ? Object.entries({ base: ON_BASE[check.onBase], head: ON_HEAD[check.onHead] }) : [];
  return { id, text, state: status, outcomes, detail, picture: walk?.picture, film: walk?.film };
}

function describeCheck({ kind, name, onBase, baseNote }: CriterionCheck): string {
  const subject = { steps: `A walk of ${name}.`, probe: "A probe.", test: `The test "${name}".` }[kind];
  if (!failsOnBase({ outcome: onBase }) || !baseNote) return subject;
  // The note of a walk or a probe names its step, which says enough about the check.
  return `${kind === "test" ? `${subject} ` : ""}On the base: ${baseNote}`;
}

function walkRow(text: string, walk: CriterionResult | undefined, record: RunRecord): CriterionRow {
  // QA's word can take a pass away from its own assertions.
  const status = walk?.status === "failed" ? walk.status : (walk?.reported?.status ?? walk?.status);
  if (!walk || !status || status === "not-checked") {
    const state = isUnderWay(record) ? "not checked yet" : CRITERION_STATES["not-checked"];
    return { text, state, outcomes: [], detail: walk?.reported?.note ?? walk?.note ?? "" };
  }
  const { commit, picture, film } = walk;
  const note = walk.status === "failed" ? walk.note : (walk.reported?.note ?? "");
  const where = commit && commit !== record.git.head ? `earlier commit ${shortSha(commit)}` : "head";
  const outcomes = Object.entries({ base: "not run", [where]: status === "passed" ? "passes" : "fails" });
  return { text, state: status, outcomes, detail: status === "failed" ? note : "", picture, film };
}
