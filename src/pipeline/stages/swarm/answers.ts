import { z } from "zod";
import { severitySchema } from "../../../core/finding.ts";
import { browserReproductionAnswer, reproductionAnswer } from "../../agents/answers.ts";

const text = z.string().trim().min(1);

const LENSES = ["correctness", "security", "data and concurrency", "tests", "fit to the issue"] as const;

const scope = z.object({
  lens: z.enum(LENSES),
  focus: text.describe("What to check in this diff, specifically"),
  files: z.array(z.string()),
  hard: z.boolean().default(false),
});
export type ProposedScope = z.infer<typeof scope>;

const citation = z.object({
  file: text,
  line: z.number().describe("Where the quote begins"),
  quote: text.describe("Copied exactly from the file"),
});
export type Citation = z.infer<typeof citation>;

const charge = citation.extend({
  title: text.describe("The fault, in under 80 characters"),
  severity: severitySchema,
  problem: text.describe("The input or sequence, and the wrong result"),
  fix: text,
  replacement: z.string().optional(),
});
export type Charge = z.infer<typeof charge>;

export const scanAnswer = z.object({ findings: z.array(charge) });

const position = z.object({
  id: z.string(),
  position: z.enum(["real", "not-real"]),
  argument: text.describe("A few sentences, which the pull request shows"),
  citation: citation.optional(),
});

export const positionsAnswer = z.object({ positions: z.array(position) });

export const prosecutionAnswer = z.object({
  positions: z.array(
    position.extend({ reproduction: z.union([reproductionAnswer, browserReproductionAnswer]).optional() }),
  ),
});
export type Prosecution = z.infer<typeof prosecutionAnswer>;

export const defenceAnswer = z.object({
  positions: z.array(
    position.extend({
      contests_reproduction: z.string().optional().describe("Only if it does not fail for the claimed reason: why not"),
    }),
  ),
});
export type Position = z.infer<typeof position>;

/** One schema for all that the lead is asked, so that its conversations share the task and the diff in the cache. */
export const leadAnswer = z.object({
  scopes: z.array(scope).default([]).describe("Only when you assign scopes, which needs no other field"),
  summary: z
    .string()
    .trim()
    .default("")
    .describe("The outcome in a sentence or two, for the person who reviews the pull request"),
  rulings: z
    .array(
      z.object({
        id: z.string(),
        verdict: z.enum(["open", "fixed"]).default("open"),
        reason: text,
        severity: severitySchema.optional(),
        fix: z.string().optional().describe("The instruction for the fixer"),
      }),
    )
    .default([]),
  findings: z.array(charge).default([]).describe("Only faults in the fixes themselves"),
});
export type LeadAnswer = z.infer<typeof leadAnswer>;
