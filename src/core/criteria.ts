import { type BaseResult, failsOnBase, provesNothing, type TestEvidence } from "./evidence.ts";
import { keyOf } from "./finding.ts";
import type { ReadonlyDeep, ReadonlyRun } from "./run-record.ts";
import { factsOf } from "./stage-kinds.ts";
import type { CriterionResult } from "./stage-record.ts";

export type CriterionStatus = "proved" | "held" | "failed" | "unproved";

/** One thing that code ran for a criterion, on the last commit and on the base. */
export interface CriterionCheck {
  kind: "steps" | "probe" | "test";
  /** A test's name, a probe's command, or the number of steps. */
  name: string;
  onHead: "passes" | "fails" | "not-run";
  onBase: BaseResult["outcome"];
  /** Where it failed on the base, or why it did not run there. */
  baseNote: string;
  /** What this check shows by itself. */
  shows: CriterionStatus;
  /** Why it shows nothing, or how it failed. */
  reason?: string;
}

export interface Criterion {
  /** `C1`, which is what `/orchestrate dismiss` takes. */
  id: string;
  text: string;
  /** It says that something stays as it is. */
  stays: boolean;
  status: CriterionStatus;
  /** For one that is failed or unproved. */
  reason?: string;
  /** Who has taken an unproved or failed criterion on themselves, and why. */
  dismissed?: { by: string; reason: string };
  checks: CriterionCheck[];
  /** QA's own record of it, with its steps and picture. */
  walk?: ReadonlyDeep<CriterionResult>;
}

/** The counts that the summary of a run gives for its new tests. */
export interface TestSummary {
  added: number;
  /** Those that fail there by an assertion, and those that cannot load there. */
  failOnBase: number;
  cannotLoadOnBase: number;
  provingNothing: string[];
  mutants: { tried: number; caught: number };
}

type Facts = Pick<CriterionCheck, "kind" | "name" | "onHead"> & {
  base: BaseResult | undefined;
  runsChange: boolean | undefined;
  /** Set for a test that no fault in the changed code made fail. */
  missesFaults?: boolean;
  /** The reason for `onHead`, when that is not `passes`. */
  note: string;
};

/** A criterion about what the code declares, which can be shown without calling any of it. */
const ABOUT_DECLARATIONS =
  /\b[A-Z][A-Z\d_]{2,}\b|\b(?:[Ee]xport|[Ee]xpos|[Cc]onstant|[Dd]efin|[Dd]eclar|[Rr]enam|[Ee]xtract|[Dd]ocument|[Cc]omment|[Ss]ignature)/;
/** How a test fails on the base when what it calls is not there. Any call fails so, whatever the test asserts. */
const NOT_THERE = /is not a (?:function|constructor)|has no attribute|is not defined/;

/** The key under which a person's dismissal of an unproved criterion is stored. */
export function unprovedKey(text: string): string {
  return keyOf("unproved", text);
}

/** The key of the finding that a failed criterion is. */
export function failedKey(text: string): string {
  return keyOf("criterion", text);
}

/** The newest evidence about tests that holds for the run's last commit. */
export function testEvidenceOf({ stages, git }: ReadonlyRun): ReadonlyDeep<TestEvidence> | undefined {
  return stages.findLast(({ tests }) => tests && tests.commit === git.head)?.tests;
}

export function testSummaryOf(record: ReadonlyRun): TestSummary {
  const { tests = [], mutants = [] } = testEvidenceOf(record) ?? {};
  const added = tests.filter((test) => test.added);
  return {
    added: added.length,
    failOnBase: added.filter(({ onBase }) => failsOnBase(onBase)).length,
    cannotLoadOnBase: added.filter(({ onBase }) => onBase.outcome === "cannot-load").length,
    provingNothing: added.filter(provesNothing).map(({ name }) => name),
    mutants: { tried: mutants.length, caught: mutants.filter(({ caught }) => caught).length },
  };
}

/** Each criterion of the plan, with what the checks on the last commit show. Empty for a run that compared nothing. */
export function criteriaOf(record: ReadonlyRun): Criterion[] {
  const { plan } = record;
  if (!plan || !record.comparesWithBase) return [];
  const gathered = plan.criteria.map((text) => ({ text, walk: walkOf(record, text), facts: checksOf(record, text) }));
  // A check that calls no changed code can show a name or a constant, but only beside a proof that does call it.
  const proofs = gathered.flatMap(({ facts }) => facts).filter(({ base }) => base && failsOnBase(base));
  const changeIsRun =
    plan.kind === "chore" || proofs.some(({ onHead, runsChange }) => onHead === "passes" && runsChange);
  return gathered.map(({ text, walk, facts }, index) => {
    const stays = plan.stays?.includes(text) ?? false;
    const checks = facts.map((one) => judge(one, stays, changeIsRun && ABOUT_DECLARATIONS.test(text)));
    const best = (["failed", "proved", "held", "unproved"] as const)
      .map((status) => checks.find(({ shows }) => shows === status))
      .find(Boolean);
    const status = best?.shows ?? "unproved";
    const open = status === "failed" || status === "unproved";
    const waiver = record.waivers.find(({ key }) => key === unprovedKey(text) || key === failedKey(text));
    const dismissed = open && waiver ? { by: waiver.by, reason: waiver.reason } : undefined;
    const reason = best ? best.reason : whyUnchecked(record, walk);
    return { id: `C${index + 1}`, text, stays, status, reason, dismissed, checks, walk };
  });
}

function walkOf({ stages }: ReadonlyRun, text: string): ReadonlyDeep<CriterionResult> | undefined {
  const walks = stages.flatMap(({ criteria }) => criteria).filter(({ criterion }) => criterion === text);
  return walks.find(({ status }) => status === "failed") ?? walks.findLast(({ onBase }) => onBase) ?? walks.at(-1);
}

function checksOf(record: ReadonlyRun, text: string): Facts[] {
  const walk = walkOf(record, text);
  const tests = testEvidenceOf(record)?.tests.filter(({ criteria }) => criteria.includes(text)) ?? [];
  const { mutants = [], triedEveryMutant } = testEvidenceOf(record) ?? {};
  const hasSurvivor = triedEveryMutant && mutants.some(({ caught }) => !caught);
  const ofTests = tests.map(({ name, onHead, onBase, runsChange, caught }): Facts => {
    const failsOnlyToLoad = onBase.outcome === "cannot-load" || NOT_THERE.test(onBase.note);
    const missesFaults = hasSurvivor && caught === 0 && failsOnlyToLoad && runsChange !== false;
    const outcome = onHead === "passed" ? "passes" : onHead === "failed" ? "fails" : "not-run";
    const note = `The test "${name}" ${{ passed: "passes", failed: "fails", flaky: "is flaky", skipped: "is skipped" }[onHead]}.`;
    return { kind: "test", name, onHead: outcome, base: onBase, runsChange, missesFaults, note };
  });
  if (!walk || (walk.status === "not-checked" && walk.reported?.status !== "failed")) return ofTests;
  const commands = walk.steps.flatMap((step) => (step.action === "command" ? step.command : []));
  const isProbe = commands.length > 0 && commands.length === walk.steps.length;
  const name = isProbe ? commands.join("; ") : `${walk.steps.length} step${walk.steps.length === 1 ? "" : "s"}`;
  const { onBase: base, runsChange } = walk;
  return [
    { kind: isProbe ? "probe" : "steps", name, base, runsChange, ...walkOnHead(walk, record.git.head) },
    ...ofTests,
  ];
}

/** An agent's word can take a pass away from its own assertions, but never give one. */
function walkOnHead(walk: ReadonlyDeep<CriterionResult>, head: string | undefined): Pick<Facts, "onHead" | "note"> {
  const { status, note, reported, commit } = walk;
  if (status === "failed") return { onHead: "fails", note };
  if (reported?.status === "failed") return { onHead: "fails", note: `QA reports: ${reported.note}` };
  if (reported?.status === "not-checked") return { onHead: "not-run", note: `QA could not check it: ${reported.note}` };
  if (walk.replacedFailure) {
    return { onHead: "not-run", note: `QA replaced an assertion that still failed: ${walk.replacedFailure}` };
  }
  if (commit !== head) return { onHead: "not-run", note: "Its steps were not repeated on the last commit." };
  return { onHead: "passes", note };
}

function judge(facts: Facts, stays: boolean, mayCallNothing: boolean): CriterionCheck {
  const { kind, name, onHead, base, note } = facts;
  const check = { kind, name, onHead, onBase: base?.outcome ?? "not-run", baseNote: base?.note ?? "" };
  const unproved = (reason: string): CriterionCheck => ({ ...check, shows: "unproved", reason });
  const subject = kind === "test" ? `The test "${name}"` : kind === "probe" ? "The probe" : "The walk";
  if (onHead === "fails") return { ...check, shows: "failed", reason: note };
  if (onHead === "not-run") return unproved(note);
  if (!base || base.outcome === "not-run") {
    return unproved(`${subject} could not be compared with the base. ${check.baseNote}`.trim());
  }
  if (base.outcome === "passes") {
    if (stays || base.provesEarlierWork) return { ...check, shows: "held" };
    return unproved(`${subject} passes on the base too, so it does not show the change.`);
  }
  if (stays) return unproved(`${subject} does not pass on the base, so it does not show that this stayed as it was.`);
  if (facts.runsChange === false && !mayCallNothing) {
    return unproved(`${subject} calls none of the changed functions: it still passes when each of them throws.`);
  }
  if (facts.missesFaults)
    return unproved(`${subject} fails on the base only for want of the new code, and catches no mutant.`);
  return { ...check, shows: "proved" };
}

function whyUnchecked({ plan, stages }: ReadonlyRun, walk: ReadonlyDeep<CriterionResult> | undefined): string {
  if (plan?.size === "trivial") return "The change is trivial, so its criteria were not checked one by one.";
  if (!stages.some(({ kind }) => factsOf(kind).walksCriteria))
    return "No test names it, and the pipeline has no `qa` stage.";
  const said = walk?.reported?.status === "not-checked" && walk.reported.note;
  return said ? `QA could not check it: ${said}` : "No assertion and no test checked it.";
}
