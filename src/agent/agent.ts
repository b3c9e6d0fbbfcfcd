import type { z } from "zod";
import type { Driver } from "../browser/browser.ts";
import type { Profile } from "../config/config.ts";
import type { Rulebook } from "../config/rules/load.ts";
import type { Blobs } from "../core/blobs.ts";
import type { Ledger, Usage } from "../core/budget.ts";
import type { Environment } from "../core/environment.ts";
import type { Redact } from "../core/redact.ts";
import type { TranscriptEntry } from "../core/transcript.ts";
import type { ModelClient } from "../model/client.ts";
import type { Tree } from "../sandbox/sandbox.ts";

/** `shared` marks the end of a prefix that several conversations have in common, and caches it. */
export type Part = { type: "text"; text: string; shared?: boolean } | { type: "image"; bytes: Buffer };

export interface ToolResult {
  content: string | Part[];
  isError?: boolean;
  /** The file or folder that the call worked on. The agent is then shown that folder's conventions. */
  path?: string;
  changed?: CallEffect;
}

/** How a call may have changed files: it wrote one, or it ran a command. */
export interface CallEffect {
  written?: string;
  command?: string;
  /** The command's folder, and the time at which it began. */
  ran?: { cwd: string; at: number };
}

export interface Tool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  /** True for a tool that changes something. Its calls run alone and in order, never in parallel. */
  ordered: boolean;
  /** Marks a step of a walk. Once a step of the turn has failed, this is called in place of `run`. */
  skip?(input: unknown): Promise<void>;
  /** It begins a new walk, whose steps run although an earlier one failed. */
  startsWalk?: boolean;
  run(input: unknown, signal: AbortSignal): Promise<ToolResult>;
}

/** What all the agents of a run have in common. */
export interface AgentRuntime {
  model: ModelClient;
  ledger: Ledger;
  blobs: Blobs;
  redact: Redact;
  /** The operator's environment, of which a trusted MCP server gets PATH and HOME. */
  hostEnv: Environment;
  /** Records a warning about the run, such as an MCP server that is down. */
  warn(note: string): void;
}

export interface AgentTask<Answer> {
  profile: Profile;
  tree: Tree;
  /** A reader's `write` and `edit`, if its profile has them, reach only `.agent-memory/`. */
  access: "read" | "write";
  prompt: Part[];
  /** The schema of `submit`'s input. It must be the same when a conversation is resumed. */
  answer: z.ZodType<Answer>;
  /** Says what is wrong with a well-formed answer, which is then sent back like a malformed one. */
  verify?(answer: Answer): Promise<string | undefined> | string | undefined;
  /** The blob of an earlier conversation to continue. */
  resume?: string;
  /** Saves the conversation, so that it can be resumed. */
  resumable?: boolean;
  /** The agent is asked to submit shortly before, and fails with code `agent-timeout` at the limit. */
  timeLimitMs?: number;
  /** These tools are not checked against the profile: the caller has done that. */
  extraTools?: Tool[];
  /** Returns the page for each call of a browser tool. Without a driver the agent has no browser tools. */
  driver?(): Promise<Driver>;
  /** The team's rules and skills. They never come from the tree: a change must not instruct its own reviewers. */
  rules?: Rulebook;
  /** Files that the prompt shows, whose rules the agent gets without touching them. */
  about?: readonly string[];
  /** Lists the changed files for the summary that is written when the context is nearly full. */
  changedFiles?(): Promise<string[]>;
  /** Called after each `write`, `edit` or `shell` call. Returns warnings for the model. */
  afterChange?(change: CallEffect): Promise<string[]>;
  /** Asked before each model call for what people have added to the task since. */
  news?(): Promise<string[]>;
  /** Called as each request is sent, when code has the machine to itself for a while. */
  onWaiting?(): void;
  /** Called when the first reply begins, which means that the shared prefix is in the cache. */
  onStreaming?(): void;
  /** Called after each model call, including a failed one that was charged. */
  onUsage(usage: Usage): void;
  onTranscript(entry: TranscriptEntry): void;
  signal: AbortSignal;
}

export interface AgentResult<Answer> {
  answer: Answer;
  /** The blob for `resume`, when the task was `resumable`. */
  conversation?: string;
}
