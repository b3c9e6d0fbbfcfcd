import { z } from "zod";
import type { AgentTask, Tool } from "../agent.ts";
import { notice } from "../content.ts";
import { jsonSchemaOf } from "./define.ts";

export const SUBMIT = "submit";
const LONGEST_PROBLEM = 300;

/** The `submit` tool, with the answer that it accepted and the problems of those that it refused. */
export interface Submission<Answer> {
  tool: Tool;
  accepted?: { answer: Answer };
  /** One line for each answer that was refused since the agent last made progress. */
  problems: string[];
}

/** A tool's input must be an object at the top, so any other answer goes under `answer`. */
function inputSchema<Answer>(answer: z.ZodType<Answer>): z.ZodType<Answer> {
  return jsonSchemaOf(answer).type === "object" ? answer : z.object({ answer }).transform((input) => input.answer);
}

export function createSubmission<Answer>(task: Pick<AgentTask<Answer>, "answer" | "verify">): Submission<Answer> {
  const schema = inputSchema(task.answer);
  const submission: Submission<Answer> = {
    problems: [],
    tool: {
      name: SUBMIT,
      description: "Gives your answer and ends your work. Call it after you have seen the results you rely on.",
      inputSchema: jsonSchemaOf(schema),
      ordered: true,
      async run(input) {
        const parsed = await schema.safeParseAsync(input);
        const problem = parsed.success ? await task.verify?.(parsed.data) : z.prettifyError(parsed.error);
        if (parsed.success && !problem) {
          submission.accepted = { answer: parsed.data };
          return { content: notice("accepted") };
        }
        submission.problems.push(String(problem).replace(/\s+/g, " ").slice(0, LONGEST_PROBLEM));
        return { content: notice("invalidAnswer", { problem }), isError: true };
      },
    },
  };
  return submission;
}
