/** What a script sees of one request. All of it comes from the request itself, so a repeat after a crash looks the same. */
export interface AgentRequest {
  /** The script's key. */
  agent: string;
  model: string;
  system: string;
  /** The text of the current ask: the first prompt, or the one that the conversation was last resumed with. */
  prompt: string;
  firstPrompt: string;
  /** 0 for this agent's first distinct first prompt, 1 for the next. The same prompt again has the same number. */
  conversation: number;
  /** 0, and one more for each time that the conversation was resumed. */
  ask: number;
  /** Replies given so far in this ask. */
  turn: number;
  /** The results of the last turn's calls. */
  results: CallResult[];
  /** The results of all calls in this ask. */
  allResults: CallResult[];
  /** The text of the newest message, tool results aside: the prompt, or what the loop has to say. */
  said: string;
  tools: string[];
  /** The pictures of the current ask's prompt. */
  images: Buffer[];
}

export interface CallResult {
  name: string;
  input: unknown;
  text: string;
  isError: boolean;
  images: Buffer[];
}

export type Block = { type: "text"; text: string } | { type: "tool_use"; name: string; input: unknown };

export interface Reply {
  blocks: Block[];
  stopReason?: string;
  stopDetails?: object;
  /** Bills this much output, as if the model had thought for long. Never more than `max_tokens`. */
  outputTokens?: number;
  /** Answers with this status instead of a stream. */
  status?: { code: number; message?: string; errorCode?: string; headers?: Record<string, string> };
  /** What goes wrong once the stream has begun. */
  breaks?: "cut" | "ends-early" | "error" | "hang";
  /** How far a stream that breaks gets: to no event at all, or to `message_start`. By default, through its blocks. */
  reaches?: "nothing" | "start";
  /** The type and message of its `error` event. By default, an overload. */
  error?: { type: string; message: string };
}

/**
 * One reply is given to every request. A list has the turns of one ask. A function gives either, and may be async.
 */
export type Script = Reply | Reply[] | ((request: AgentRequest) => Script | Promise<Script>);

export const say = (text: string): Reply => ({ blocks: [{ type: "text", text }] });
export const call = (name: string, input: unknown = {}): Reply => ({ blocks: [{ type: "tool_use", name, input }] });
export const submit = (answer: unknown): Reply => call("submit", answer);
export const write = (path: string, content: string): Reply => call("write", { path, content });
export const edit = (path: string, old_text: string, new_text: string): Reply =>
  call("edit", { path, old_text, new_text });
export const shell = (command: string): Reply => call("shell", { command });

/** Several texts and calls in one turn. */
export const together = (...replies: Reply[]): Reply => ({ blocks: replies.flatMap((reply) => reply.blocks) });
export const costing = (outputTokens: number, reply: Reply): Reply => ({ ...reply, outputTokens });

const nth = (scripts: Script[], index: number) => scripts[Math.min(index, scripts.length - 1)];

/** A script for each conversation of an agent. The last serves all later ones. */
export const conversations =
  (...scripts: Script[]): Script =>
  (request) =>
    nth(scripts, request.conversation);

/** A script for each ask of a resumed conversation. The last serves all later ones. */
export const asks =
  (...scripts: Script[]): Script =>
  (request) =>
    nth(scripts, request.ask);

/** A status that may be retried says to do so at once, unless `headers` is given. */
export const httpError = (code: number, details: Omit<Reply["status"], "code"> = {}): Reply => ({
  blocks: [],
  status: { code, headers: { "retry-after-ms": "1" }, ...details },
});
export const spendLimit = (): Reply =>
  httpError(429, { errorCode: "enforced_spend_limit_reached", message: "The monthly limit is used up", headers: {} });
export const cutStream = (): Reply => ({ ...say("Let me"), breaks: "cut" });
export const endEarly = (): Reply => ({ ...say("Let me"), breaks: "ends-early" });
export const streamError = (details: Pick<Reply, "reaches" | "error"> = {}): Reply => ({
  ...say("Let me"),
  breaks: "error",
  ...details,
});
export const hang = (): Reply => ({ ...say("Let me"), breaks: "hang" });
/** With `max_tokens`, the last call's input is cut short, as it really would be. */
export const stop = (stopReason: string, reply: Reply = { blocks: [] }): Reply => ({ ...reply, stopReason });
export const refuse = (category = "cyber"): Reply => ({
  ...stop("refusal"),
  stopDetails: { type: "refusal", category, explanation: null },
});

export async function play(script: Script, request: AgentRequest): Promise<Reply> {
  if (typeof script === "function") return play(await script(request), request);
  const reply = Array.isArray(script) ? script[request.turn] : script;
  if (reply?.blocks) return reply;
  const last = request.results.map((result) => `${result.name}: ${result.text}`).join("\n") || request.said;
  throw new Error(`it has no reply for this turn. The last message was:\n${last.slice(0, 2000)}`);
}
