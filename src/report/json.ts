import { type Criterion, criteriaOf, type TestSummary, testSummaryOf } from "../core/criteria.ts";
import type { Finding } from "../core/finding.ts";
import type { RunRecord, RunStatus, StandingResult } from "../core/run-record.ts";
import type { Reason, StageStatus } from "../core/stage-record.ts";
import { findingLabel } from "./finding-facts.ts";

export type FindingJson = Pick<Finding, "id" | "severity" | "status" | "title" | "problem" | "fix" | "location"> & {
  label: string | null;
};

export type CriterionJson = Pick<Criterion, "id" | "text" | "status" | "checks"> & {
  reason: string | null;
  dismissedBy: string | null;
};

/** A public format: fields may be added, and none may change. */
export interface RunJson {
  status: RunStatus;
  branch: string | null;
  head: string | null;
  costUsd: number;
  stages: { name: string; status: StageStatus; fixRounds: number; findings: FindingJson[] }[];
  id: string | null;
  reason: Omit<Reason, "log"> | null;
  questions: string[];
  answer: string | null;
  criteria: CriterionJson[];
  tests: TestSummary;
  standingChecks: StandingResult[];
}

export function runJson(record: RunRecord): RunJson {
  const { reason, git } = record;
  return {
    status: record.status,
    branch: git.branch,
    head: git.head ?? null,
    costUsd: Number(record.costUsd.toFixed(6)),
    stages: record.stages.map(({ name, status, rounds, findings }) => ({
      name,
      status,
      fixRounds: rounds.length,
      findings: findings.map(findingJson),
    })),
    id: record.id,
    reason: reason ? { code: reason.code, message: reason.message, remedy: reason.remedy } : null,
    questions: record.status === "waiting" ? record.questions : [],
    answer: record.answer ?? null,
    criteria: criteriaOf(record).map(({ id, text, status, checks, reason, dismissed }) => {
      return { id, text, status, checks, reason: reason ?? null, dismissedBy: dismissed?.by ?? null };
    }),
    tests: testSummaryOf(record),
    standingChecks: record.standingChecks ?? [],
  };
}

/** The same document for a command that failed before it had a run. */
export function failureJson(reason: Omit<Reason, "log">): RunJson {
  const nothing = { branch: null, head: null, costUsd: 0, stages: [], id: null, questions: [], answer: null };
  const tests = { added: 0, failOnBase: 0, cannotLoadOnBase: 0, provingNothing: [], mutants: { tried: 0, caught: 0 } };
  return { status: "failed", ...nothing, reason, criteria: [], tests, standingChecks: [] };
}

function findingJson(finding: Finding): FindingJson {
  const { id, severity, status, title, problem, fix, location } = finding;
  return { id, severity, status, title, problem, fix, location, label: findingLabel(finding) ?? null };
}
