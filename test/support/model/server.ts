import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelSettings } from "../../../src/model/model-settings.ts";
import { createRecogniser, describeRequest } from "./recognise.ts";
import { refusalOf } from "./refusals.ts";
import { composeMessage, sendError, sendStream } from "./respond.ts";
import { type AgentRequest, play, type Reply, type Script } from "./script.ts";
import { createCache } from "./usage.ts";
import { measureImages, rulesFor, textOf } from "./wire.ts";

export interface RecordedRequest extends AgentRequest {
  /** The request as it was sent. */
  body;
  bytes: number;
  headers: IncomingHttpHeaders;
  /** What it was answered with, once it has been. */
  status?: number;
  /** Set for each stream that began, a broken one included. */
  usage?: Record<"input_tokens" | "cache_read_input_tokens" | "cache_creation_input_tokens" | "output_tokens", number>;
}

export interface ModelOptions {
  /** Before each response begins. */
  latencyMs?: number | ((request: AgentRequest) => number);
  /** Asked before the script. A reply that it gives is used instead. */
  fault?(request: AgentRequest): Reply | undefined;
  /** Makes the key one for several workspaces, so that each request has to name this one. */
  workspaceId?: string;
  /** Where the replies say that they ran. */
  inferenceGeo?: "global" | "us";
  /** The folder of the built-in profiles, for a server that is not this checkout's. */
  profiles?: URL;
  /** The cache's clock. */
  now?(): number;
  /** False forgets each request once it is answered, for long benchmarks. */
  keepRequests?: boolean;
}

const KEY = "stand-in-model-key";
const LARGEST_REQUEST = 32 * 1024 * 1024;

/** A strict Messages API on loopback, whose replies are scripted by agent. */
export class ModelStandIn {
  url = "";
  /** Every valid request, in order of arrival. */
  readonly requests: RecordedRequest[] = [];
  /** Unscripted agents, scripts that threw and requests that the API would refuse. `close` throws if any are left. */
  readonly failures: string[] = [];
  #scripts: Record<string, Script>;
  #options: ModelOptions;
  #injected: { reply: Reply; agent?: string; times: number }[] = [];
  #firstPrompts = new Map<string, string[]>();
  #arrivals = new EventEmitter().setMaxListeners(0);
  #recognise;
  #cache;
  #server = createServer((request, response) =>
    this.#serve(request, response).catch((error) => {
      if (request.complete) this.#fail(response, 400, `The request could not be read: ${error.stack}`);
    }),
  );

  constructor(scripts: Record<string, Script>, options: ModelOptions) {
    this.#scripts = { ...scripts };
    this.#options = options;
    this.#recognise = createRecogniser(options.profiles);
    this.#cache = createCache(options.now ?? Date.now);
    // A connection that is closed while idle can race with the next request, which would then count as cut.
    this.#server.keepAliveTimeout = 0;
  }

  async listen(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  /** For `createModelClient`. */
  get settings(): ModelSettings {
    return { apiKey: KEY, baseUrl: this.url, headers: {}, aliases: {}, prices: {}, retryForMs: 600_000 };
  }

  /** For `readOperator`, or a child process. */
  get env(): Record<string, string> {
    return { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: this.url };
  }

  /** Adds scripts, or replaces those of the same agents. */
  script(scripts: Record<string, Script>): void {
    Object.assign(this.#scripts, scripts);
  }

  /** Gives this reply to the next `times` requests, of one agent or of any, before the scripts go on. */
  inject(reply: Reply, { agent, times = 1 }: { agent?: string; times?: number } = {}): void {
    this.#injected.push({ reply, agent, times });
  }

  requestsOf(agent: string): RecordedRequest[] {
    return this.requests.filter((request) => request.agent === agent);
  }

  /** The first request, past or future, of that agent or that passes the test. */
  async waitFor(wanted: string | ((request: RecordedRequest) => boolean)): Promise<RecordedRequest> {
    for (;;) {
      const found = this.requests.find(typeof wanted === "string" ? ({ agent }) => agent === wanted : wanted);
      if (found) return found;
      if (this.failures.length > 0) throw this.#failure();
      await once(this.#arrivals, "change");
    }
  }

  async close(): Promise<void> {
    const closed = new Promise((done) => this.#server.close(done));
    this.#server.closeAllConnections();
    await closed;
    if (this.failures.length > 0) throw this.#failure();
  }

  #failure(): Error {
    return new Error(`The model stand-in met failures:\n\n${[...new Set(this.failures)].join("\n\n")}`);
  }

  #fail(response, code: number, message: string): void {
    this.failures.push(message);
    this.#arrivals.emit("change");
    if (response.headersSent) response.destroy();
    else sendError(response, { code, message });
  }

  async #serve(request, response): Promise<void> {
    const raw = await buffer(request);
    const { method, url, headers } = request;
    if (`${method} ${url}` !== "POST /v1/messages") return this.#fail(response, 404, `No route ${method} ${url}`);
    if (headers.authorization !== `Bearer ${KEY}`)
      return sendError(response, { code: 401, message: "invalid API key" });
    const { workspaceId } = this.#options;
    if (workspaceId && headers["anthropic-workspace-id"] !== workspaceId)
      return sendError(response, { code: 400, message: "anthropic-workspace-id is required for this API key" });
    if (!headers["anthropic-version"]) return this.#fail(response, 400, "anthropic-version: header is required");
    if (raw.length > LARGEST_REQUEST) return this.#fail(response, 413, "The request exceeds 32 MB");
    const body = JSON.parse(raw.toString());
    const rules = rulesFor(body.model);
    if (!rules) return this.#fail(response, 404, `model: ${body.model}`);
    if (body.stream !== true) return this.#fail(response, 400, "The stand-in only streams");
    const images = await measureImages(body);
    const refusal = refusalOf(body, rules, images);
    if (refusal) return this.#fail(response, 400, refusal);
    const input = this.#cache(body, rules, images);
    if (input.total > rules.window) {
      return sendError(response, { code: 400, message: `prompt is too long: ${input.total} tokens > ${rules.window}` });
    }

    const record = this.#record(body, raw.length, headers);
    try {
      const reply = await this.#replyTo(record);
      record.status = reply.status?.code ?? 200;
      if (reply.status) return sendError(response, reply.status);
      const message = composeMessage(reply, body, rules);
      const usage = { ...input.usage, inference_geo: this.#options.inferenceGeo ?? "global" };
      if (reply.reaches !== "nothing") {
        record.usage = { ...usage, output_tokens: reply.reaches ? 1 : message.outputTokens };
        input.store();
      }
      sendStream(response, reply, message, body.model, usage);
    } catch (error) {
      const place = `conversation ${record.conversation}, ask ${record.ask}, turn ${record.turn}`;
      this.#fail(response, 400, `The script of "${record.agent}" failed (${place}): ${error?.stack ?? error}`);
    } finally {
      if (this.#options.keepRequests === false) this.requests.splice(this.requests.indexOf(record), 1);
      this.#arrivals.emit("change");
    }
  }

  #record(body, bytes: number, headers): RecordedRequest {
    const system = textOf(body.system);
    const agent = this.#recognise(system, Object.keys(this.#scripts)) ?? system.split("\n")[0].slice(0, 80);
    if (!this.#firstPrompts.has(agent)) this.#firstPrompts.set(agent, []);
    const record = { ...describeRequest(body, agent, this.#firstPrompts.get(agent)), body, bytes, headers };
    this.requests.push(record);
    this.#arrivals.emit("change");
    return record;
  }

  async #replyTo(request: RecordedRequest): Promise<Reply> {
    const { latencyMs = 0, fault } = this.#options;
    const injected = this.#injected.find(({ agent, times }) => times > 0 && (agent ?? request.agent) === request.agent);
    if (injected) injected.times -= 1;
    const script = injected?.reply ?? fault?.(request) ?? this.#scripts[request.agent];
    if (!script) throw new Error(`this agent has no script. Its prompt begins:\n${request.prompt.slice(0, 300)}`);
    const waitMs = typeof latencyMs === "function" ? latencyMs(request) : latencyMs;
    const [reply] = await Promise.all([play(script, request), waitMs > 0 && sleep(waitMs, undefined, { ref: false })]);
    return reply;
  }
}

/** A key is the name of a built-in agent, or a piece of any other agent's system prompt. */
export function startModel(scripts: Record<string, Script> = {}, options: ModelOptions = {}): Promise<ModelStandIn> {
  return new ModelStandIn(scripts, options).listen();
}
