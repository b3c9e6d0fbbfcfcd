import { z } from "zod";
import { LIMITS } from "../../core/limits.ts";
import { FINAL_GATE, PIPELINE_KINDS } from "../../core/stage-kinds.ts";
import { choice, commaList, count, flag, text } from "../parsing/fields.ts";

const stageSchema = z.strictObject({
  name: text
    .regex(
      /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u,
      "must be up to 64 letters, digits, spaces, dots, dashes and underscores.",
    )
    .refine(
      (name) => name !== FINAL_GATE,
      'cannot be "final-gate": every run ends with that stage. Choose another name.',
    )
    .describe("Unique in the pipeline. With extends, the name of an existing stage changes that stage."),
  kind: choice(PIPELINE_KINDS)
    .optional()
    .describe("What the stage does. It usually follows from role, command and gate."),
  role: text.optional().describe("The agent, or one of ui-review, tests, qa and swarm."),
  prompt: z.string().trim().optional().describe("What the agent is to do in this stage."),
  command: text.optional().describe("A command that must succeed. A failure starts the fix loop."),
  depends_on: commaList(text).optional().describe("The stages that come first."),
  on_partial: choice(["block", "continue"]).optional().describe("Whether later stages run while findings are open."),
  when: choice(["backend", "frontend", "other"]).optional().describe("Run only when the plan has work of this sort."),
  fix_agent: text.optional().describe("The agent that fixes this stage's findings."),
  max_fix_loops: count(0, LIMITS.fixRounds).optional().describe("Fix rounds for this stage."),
  gate: flag.optional().describe("The agent reviews, and its findings start the fix loop."),
});
export type StageFields = z.infer<typeof stageSchema>;

/** A file in `.github/orchestrate/pipelines/`. */
export const pipelineSchema = z.strictObject({
  name: text.optional().describe("The file's name, which is what names the pipeline."),
  description: z.string().trim().optional().describe("What the pipeline is for."),
  extends: text.optional().describe("A pipeline whose stages this one starts from."),
  stages: z
    .array(stageSchema)
    .max(LIMITS.stages)
    .default([])
    .describe("Those whose dependencies are met run in parallel."),
});
export type PipelineFields = z.infer<typeof pipelineSchema>;
