import { z } from "zod";
import { sha256 } from "./digest.ts";
import { browserStepSchema, viewSchema } from "./step.ts";

export const SEVERITIES = ["critical", "major", "minor"] as const;
export const severitySchema = z.enum(SEVERITIES);
export type Severity = z.infer<typeof severitySchema>;

const locationSchema = z.object({
  file: z.string().optional(),
  line: z.number().optional(),
  endLine: z.number().optional(),
  route: z.string().optional(),
  selector: z.string().optional(),
  /** The narrowest and the widest width of a fault on a page, and the stretches between them that have it. */
  widths: z.tuple([z.number(), z.number()]).optional(),
  ranges: z.array(z.tuple([z.number(), z.number()])).optional(),
  /** The state that shows the fault, unless the route shows it as it opens. */
  view: viewSchema.optional(),
});
export type Location = z.infer<typeof locationSchema>;

const fixAttemptSchema = z.object({
  round: z.number(),
  agent: z.string(),
  /** `fixed` is the fixer's claim, backed by a change in the tree. The next check decides the finding's status. */
  outcome: z.enum(["fixed", "declined", "failed"]),
  note: z.string(),
  commit: z.string().optional(),
});
export type FixAttempt = z.infer<typeof fixAttemptSchema>;

const argumentSchema = z.object({
  round: z.number(),
  side: z.enum(["prosecutor", "defender"]),
  position: z.enum(["real", "not-real"]),
  argument: z.string(),
  /** Present only when code found the quote in the file. */
  citation: z.object({ file: z.string(), line: z.number(), quote: z.string() }).optional(),
});
export type Argument = z.infer<typeof argumentSchema>;

export const reproductionSchema = z.object({
  files: z.array(z.object({ path: z.string(), content: z.string() })),
  command: z.string(),
  /** Browser steps in place of a test. There are then no files, and `command` only describes the steps. */
  steps: z.array(browserStepSchema).optional(),
  /** `failing`: it failed twice as claimed, and the defender has not answered yet. */
  status: z.enum(["failing", "proved", "contested", "invalid", "not-reproduced"]),
  reason: z.string(),
  outputBefore: z.string(),
  outputAfter: z.string().optional(),
  passesAfter: z.boolean().optional(),
  /** It was committed as a regression test. */
  kept: z.boolean(),
});
export type Reproduction = z.infer<typeof reproductionSchema>;

const debateSchema = z.object({
  label: z.enum(["proved", "agreed", "disputed", "dismissed"]),
  scanners: z.array(z.string()),
  arguments: z.array(argumentSchema),
  ruling: z.string(),
  reproduction: reproductionSchema.optional(),
});
export type Debate = z.infer<typeof debateSchema>;

export const findingSchema = z.object({
  /** `F001`, unique among the runs of one issue and its pull request. */
  id: z.string(),
  /** What makes it the same finding in a later check or run, whatever lines have moved. */
  key: z.string(),
  source: z.enum(["measurement", "command", "model"]),
  rule: z.string().optional(),
  severity: severitySchema,
  title: z.string(),
  problem: z.string(),
  /** Quoted code, command output or a measurement. */
  evidence: z.string(),
  fix: z.string(),
  /** For a fault whose cause may be in the settings, not the code: what a person can set. `evidence` is then a log. */
  remedy: z.string().optional(),
  /** The exact code at `location.line` to `location.endLine`, and what should replace it. */
  before: z.string().optional(),
  after: z.string().optional(),
  location: locationSchema,
  fixAgent: z.string(),
  /** Only `open` can block. `preexisting` was wrong on the base too; `waived` is a person's decision. */
  status: z.enum(["open", "fixed", "dismissed", "waived", "preexisting", "flaky"]),
  /** Why it has that status. */
  resolution: z.string().optional(),
  attempts: z.array(fixAttemptSchema),
  picture: z.string().optional(),
  pictureAfter: z.string().optional(),
  /** A GIF blob of the steps that fail. */
  film: z.string().optional(),
  debate: debateSchema.optional(),
});
export type Finding = z.infer<typeof findingSchema>;

/** A finding before code has given it an id. */
export type FindingDraft = Omit<Finding, "id" | "status" | "attempts"> & Partial<Pick<Finding, "status">>;

/** A finding's key, which ignores spacing and case. Waivers are stored by key, so the result must never change. */
export function keyOf(kind: string, ...parts: (string | undefined)[]): string {
  const normal = parts.join("\n").toLowerCase().replace(/\s+/g, " ");
  return `${kind}:${sha256(normal, 16)}`;
}

export function isAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(threshold);
}

export function blockingFindings<F extends Pick<Finding, "status" | "severity">>(
  findings: readonly F[],
  threshold: Severity,
): F[] {
  return findings.filter((finding) => finding.status === "open" && isAtLeast(finding.severity, threshold));
}
