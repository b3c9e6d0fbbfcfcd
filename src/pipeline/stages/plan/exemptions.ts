import type { PlanAnswer } from "../../agents/answers.ts";

/** Names each part of a plan that spares the change a check or a guard. */
export function exemptionsIn(plan: PlanAnswer): string[] {
  return [
    ...plan.retired_checks.map(({ id }) => `retiring the standing check ${id}`),
    ...plan.outdated_criteria.map((number) => `dropping earlier criterion ${number}`),
    ...plan.test_changes.map((path) => `changing the tests in ${path} without a review`),
    plan.size === "trivial" && "treating the change as trivial",
    plan.kind === "chore" && "treating the change as a chore",
    plan.mends_setup && "treating the set-up as broken",
    plan.looks_the_same && "expecting the pages to look the same",
  ].filter((name) => typeof name === "string");
}

/** The plan with only those exemptions that a second plan has too. Without a second plan it keeps none. */
export function withSharedExemptions(plan: PlanAnswer, second: PlanAnswer | undefined): PlanAnswer {
  return {
    ...plan,
    retired_checks: plan.retired_checks.filter(({ id }) => second?.retired_checks.some((other) => other.id === id)),
    outdated_criteria: plan.outdated_criteria.filter((number) => second?.outdated_criteria.includes(number)),
    test_changes: plan.test_changes.filter((path) => second?.test_changes.includes(path)),
    size: second?.size === "trivial" ? plan.size : "normal",
    kind: plan.kind === "chore" ? (second?.kind ?? "feature") : plan.kind,
    mends_setup: plan.mends_setup && second?.mends_setup === true,
    looks_the_same: plan.looks_the_same && second?.looks_the_same,
  };
}
