import { z } from "zod";

// What code found out about a change by comparing it with the base. `criteria.ts` draws the conclusions.

/** How a check came out on the commit that the change is compared with. */
export const baseResultSchema = z.object({
  commit: z.string(),
  /** `cannot-load`: a test's file imports something that is not there yet. `not-run`: this says nothing either way. */
  outcome: z.enum(["passes", "fails", "cannot-load", "not-run"]),
  /** For steps: the one that failed, from 1. */
  step: z.number().optional(),
  /** Where and how it failed, or why it did not run. */
  note: z.string(),
  /** In a follow-up: the check passed when this run began, and fails without the branch's earlier work. */
  provesEarlierWork: z.boolean().optional(),
});
export type BaseResult = z.infer<typeof baseResultSchema>;

/** A test that the change added, or that names a criterion. */
const testFactsSchema = z.object({
  name: z.string(),
  file: z.string().optional(),
  added: z.boolean(),
  /** The texts of the criteria that it checks. */
  criteria: z.array(z.string()),
  onHead: z.enum(["passed", "failed", "flaky", "skipped"]),
  onBase: baseResultSchema,
  /** How many mutants made it fail. */
  caught: z.number(),
  /** Whether it calls a function that the change touches. Absent when that was not found out. */
  runsChange: z.boolean().optional(),
});
export type TestFacts = z.infer<typeof testFactsSchema>;

const mutantResultSchema = z.object({
  file: z.string(),
  line: z.number(),
  original: z.string(),
  replacement: z.string(),
  caught: z.boolean(),
});

export const testEvidenceSchema = z.object({
  /** The commit that all of this is about. */
  commit: z.string(),
  tests: z.array(testFactsSchema),
  mutants: z.array(mutantResultSchema),
  /** False when a limit left some untried, so that a test which caught none may only have been unlucky. */
  triedEveryMutant: z.boolean().optional(),
  /** Changed lines that no test runs. Absent when the runner gave no coverage. */
  uncovered: z.array(z.object({ file: z.string(), lines: z.array(z.number()) })).optional(),
});
export type TestEvidence = z.infer<typeof testEvidenceSchema>;

export function failsOnBase({ outcome }: Pick<BaseResult, "outcome">): boolean {
  return outcome === "fails" || outcome === "cannot-load";
}

/**
 * True for a new test that no version of the code made fail. Failing to load on the base does not count for a test that
 * calls none of the changed functions, since any import of a new file fails there.
 */
export function provesNothing({ added, onHead, onBase, caught, runsChange }: Omit<TestFacts, "criteria">): boolean {
  const tellsApart = onBase.outcome !== "passes" && !(onBase.outcome === "cannot-load" && runsChange === false);
  return added && onHead === "passed" && caught === 0 && !tellsApart;
}
