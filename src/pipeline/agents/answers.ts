import { z } from "zod";
import { severitySchema } from "../../core/finding.ts";
import { browserStepSchema } from "../../core/step.ts";

// What agents give to `submit`. The descriptions are part of what the model reads.

const text = z.string().trim().min(1);
const texts = z.array(text).default([]);
const replies = z
  .array(z.object({ id: z.string(), text, declined: z.boolean().optional().describe("You changed nothing for it") }))
  .default([])
  .describe("Only when you were given feedback threads: your reply to each, by its id");

const views = z
  .array(
    z.object({
      name: text.describe('The state, in a few words, such as "due date dialog open"'),
      route: text.regex(/^\//, "A route is a path that starts with a slash"),
      steps: z.array(browserStepSchema).describe("Done after the route has opened in a freshly started app"),
    }),
  )
  .default([]);

export const planAnswer = z.object({
  outcome: z.enum(["plan", "questions", "answer", "talk"]),
  title: z.string().default("").describe("The pull request's title: imperative, under 70 characters"),
  summary: z
    .string()
    .default("")
    .describe("For the reviewer: what will change and what you assumed, in a few sentences"),
  kind: z.enum(["feature", "bug", "chore"]).default("feature"),
  size: z.enum(["trivial", "normal"]).default("normal"),
  criteria: z
    .array(z.union([text, z.object({ text, stays: z.boolean().default(false) })]))
    .default([])
    .describe("Each is a text. Give { text, stays: true } for one that is already true and has to stay so"),
  backend: z.string().nullish(),
  frontend: z.string().nullish(),
  other: z.string().nullish(),
  routes: texts,
  views: views.describe("States in which the change shows only after a click, or with data that has to be entered"),
  looks_the_same: z
    .boolean()
    .optional()
    .describe("True if no page is meant to look different in any state, as after a refactoring"),
  mends_setup: z
    .boolean()
    .default(false)
    .describe("True only if the task is to fix a broken install, start, check or test suite"),
  test_changes: texts.describe(
    "Files whose existing assertions or check settings must change. Adding tests needs none",
  ),
  outdated_criteria: z
    .array(z.number())
    .default([])
    .describe("Only when you were given earlier criteria: the numbers of those that this task changes on purpose"),
  retired_checks: z
    .array(z.object({ id: z.string(), reason: text }))
    .default([])
    .describe("Only when you were given standing checks: those that this task changes on purpose"),
  lessons: z
    .array(z.object({ quote: text, paths: texts.describe("Globs of the files it is about. None for all") }))
    .default([])
    .describe("Only for a person's correction that holds for later tasks too: their exact words"),
  questions: texts,
  answer: z.string().default(""),
  replies,
});
export type PlanAnswer = z.infer<typeof planAnswer>;

const testChangeReason = z
  .string()
  .optional()
  .describe("Only if you changed or removed an existing assertion, or test or lint settings: why that is right");

export const buildAnswer = z.object({
  summary: text,
  commit_subject: z.string().default("").describe("One line, in the style of the repository's history"),
  test_change_reason: testChangeReason,
  replies,
});

export const testsAnswer = buildAnswer.extend({
  covers: z
    .array(z.object({ criterion: z.number(), tests: z.array(text).describe("Their exact titles") }))
    .default([])
    .describe("For each criterion, by its number: the tests, new or old, that check it"),
});

export const fixAnswer = z.object({
  results: z.array(
    z.object({
      id: z.string(),
      outcome: z.enum(["fixed", "declined", "failed"]),
      note: text.describe("What you changed, or why not, in a sentence or two"),
    }),
  ),
  test_change_reason: testChangeReason,
});

export const reportAnswer = z.object({ summary: text });

export const upholdAnswer = z.object({ upheld: z.boolean(), reason: text });

const place = { file: z.string().optional(), line: z.number().optional() };
const fixAgent = z.enum(["backend", "frontend", "implementer"]).optional().describe("Who should make the fix");

export const debugAnswer = z.object({ root_cause: text, fix: text, ...place, fix_agent: fixAgent });

export const reviewAnswer = z.object({
  summary: text.describe("Your verdict in a sentence or two, for the person who reviews the pull request"),
  findings: z
    .array(
      z.object({
        title: text,
        severity: severitySchema,
        problem: text,
        evidence: z.string().default("").describe("What you saw, and where"),
        fix: text,
        ...place,
        route: z.string().optional(),
        selector: z.string().optional().describe("A CSS selector for the place on the page"),
        width: z.number().optional().describe("The width at which it shows"),
        fix_agent: fixAgent,
      }),
    )
    .default([])
    .describe("New findings only"),
  rulings: z
    .array(
      z.object({
        id: z.string(),
        verdict: z.enum(["open", "fixed", "dismissed"]),
        reason: text,
        fix: z.string().optional().describe("For one that stays open: what to do about it"),
        ...place,
        fix_agent: fixAgent,
      }),
    )
    .default([])
    .describe("One for each finding that you were shown with an id"),
});
export type ReviewAnswer = z.infer<typeof reviewAnswer>;

export const uiReviewAnswer = reviewAnswer.extend({
  views: views.describe(
    "States of the change that the screenshots miss. One with the name of an earlier view replaces it",
  ),
});

export const qaAnswer = reviewAnswer.extend({
  criteria: z
    .array(
      z.object({
        number: z.number(),
        status: z.enum(["passed", "failed", "not-checked"]),
        note: text,
        fix: z.string().optional().describe("For one that failed: the likely cause and cure"),
        ...place,
        fix_agent: fixAgent,
      }),
    )
    .default([]),
});
export type QaAnswer = z.infer<typeof qaAnswer>;

export const reproductionAnswer = z.object({
  files: z
    .array(z.object({ path: text, content: z.string().min(1) }))
    .describe("New files, with paths from the repository's root"),
  command: text.describe("Runs just this test, from the repository's root"),
  failure: text.describe("Text that the failing output contains"),
});
export type ReproductionAnswer = z.infer<typeof reproductionAnswer>;

export const browserReproductionAnswer = z.object({
  steps: z.array(browserStepSchema).describe("From `open` to the `expect` that fails now and will hold after the fix"),
});

export const reproduceAnswer = z.object({ summary: text, reproduction: reproductionAnswer.optional() });
