import type { z } from "zod";
import type { Driver } from "../browser/browser.ts";
import type { Profile } from "../config/config.ts";
import type { Blobs } from "../core/blobs.ts";
import type { Ledger, Usage } from "../core/budget.ts";
import type { Environment } from "../core/environment.ts";
import type { FileSource } from "../core/file-source.ts";
import type { Redact } from "../core/redact.ts";
import type { TranscriptEntry } from "../core/transcript.ts";
import type { ModelClient } from "../model/client.ts";
import type { Tree } from "../sandbox/sandbox.ts";

/** `shared` marks the end of a prefix that several conversations have in common, and caches it. */
export type Part = { type: "text"; text: string; shared?: boolean } | { type: "image"; bytes: Buffer };

export interface ToolResult {
  content: string | Part[];
  isError?: boolean;
  /** The file or folder that it worked on, so that the conventions of that folder reach the agent. */
  path?: string;
}

export interface Tool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  /** It changes something, so it waits for the calls before it, and those after it wait for it. */
  ordered: boolean;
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
  /** The input of `submit`. It must be the same when a conversation is resumed. */
  answer: z.ZodType<Answer>;
  /** Says what is wrong with a well-formed answer, which is then sent back like a malformed one. */
  verify?(answer: Answer): Promise<string | undefined> | string | undefined;
  /** The blob of an earlier conversation, to go on with. */
  resume?: string;
  /** It is likely to be resumed after minutes, so it is saved, and cached for an hour. */
  resumable?: boolean;
  /** The agent is asked to submit shortly before, and fails with code `agent-timeout` at the limit. */
  timeLimitMs?: number;
  /** Given as they are: the caller has checked the profile. */
  extraTools?: Tool[];
  /** The page behind the browser tools, asked for at each call. Without it there are no browser tools. */
  driver?(): Promise<Driver>;
  /**
   * Where `AGENTS.md` and `CLAUDE.md` are read, when not from the tree. A change under review must not be able to
   * instruct its own reviewers.
   */
  conventions?: Pick<FileSource, "read">;
  /** For the summary when the context is nearly full. */
  changedFiles?(): Promise<string[]>;
  /** The first reply has begun, so the shared prefix is in the cache. */
  onStreaming?(): void;
  /** After each model call, a failed one that was charged included. */
  onUsage(usage: Usage): void;
  onTranscript(entry: TranscriptEntry): void;
  signal: AbortSignal;
}

export interface AgentResult<Answer> {
  answer: Answer;
  /** The blob for `resume`, when the task was `resumable`. */
  conversation?: string;
}
