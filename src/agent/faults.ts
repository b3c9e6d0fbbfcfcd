import { Fault } from "../core/fault.ts";

const AGAIN = "Resume to try again, or give this agent another model.";
const SPLIT = "Split the task into smaller ones, or resume to try again.";

const ENDINGS = {
  "agent-refused": ["was refused by the model", "Reword the task, or give this agent another model, then resume."],
  "agent-no-answer": ["gave no valid answer", AGAIN],
  "agent-turn-limit": ["ran out of turns", SPLIT],
  "agent-timeout": ["ran out of time", "Raise its time limit, or give it less to do."],
  "agent-cut-off": ["kept writing replies that were too long", SPLIT],
  "agent-stopped": ["stopped for a reason that this version does not know", AGAIN],
  "context-full": ["filled its context", SPLIT],
} as const;

/** The ways in which one conversation ends without an answer. */
export function agentFault(code: keyof typeof ENDINGS, agent: string, detail: string): Fault {
  const [ending, remedy] = ENDINGS[code];
  return new Fault(code, `The ${agent} agent ${ending}${detail ? ` (${detail})` : ""}.`, remedy, { reach: "agent" });
}
