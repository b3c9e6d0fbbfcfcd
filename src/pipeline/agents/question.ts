import type { z } from "zod";
import type { AgentTask, Part, Tool } from "../../agent/agent.ts";
import type { Profile } from "../../config/config.ts";
import { Fault } from "../../core/fault.ts";
import type { AppLease } from "../../testbed/apps.ts";
import type { Writer } from "../git/writer.ts";

/** What a stage asks of one agent. */
export interface Question<Answer>
  extends Pick<
    AgentTask<Answer>,
    "verify" | "timeLimitMs" | "onWaiting" | "onStreaming" | "driver" | "about" | "news"
  > {
  profile: Profile;
  /** The conversation's name in the record, when one profile has several. */
  label?: string;
  prompt: string | Part[];
  pictures?: Part[];
  answer: z.ZodType<Answer>;
  /** With a writer, the agent edits the real files. Without one, nothing that it writes is kept but its notes. */
  writer?: Writer;
  /** The lease that the stage holds on the app, if it holds one. It is released while the agent's subagents work. */
  lease?: AppLease;
  /** Continues the stage's earlier conversation of this label, if there is one, and keeps it for the next time. */
  resumable?: boolean;
  /** It gets the team's lessons, as every agent with a writer does. */
  takesLessons?: boolean;
  tools?: Tool[];
  /** How many agents have delegated on the way here. */
  depth?: number;
}

export type Ask = <Answer>(question: Question<Answer>) => Promise<Answer>;

/** True for the failure of one agent, which a stage may be able to do without. */
export function isAgentFault(error: unknown): error is Fault {
  return error instanceof Fault && error.reach === "agent";
}
