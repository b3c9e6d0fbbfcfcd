import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { resolveApi } from "./api.ts";
import { resolveGit } from "./git-http.ts";
import type { Answer, Call } from "./routes/route.ts";
import { resolveWeb } from "./web.ts";
import { Refusal } from "./world.ts";

export type Services = Pick<Call, "world" | "tokens" | "webhooks">;

export interface Incoming {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Resolved {
  /** An operation's id such as `issues/create-comment`, or `git/push`, `graphql/resolveReviewThread`. */
  route: string;
  /** It counts against GitHub's limit on creating content. */
  isWrite: boolean;
  /** It is part of a git push, which begins by asking for the refs. */
  pushes?: boolean;
  body?: unknown;
  handle(): Answer | Promise<Answer>;
}

export interface LoggedRequest extends Omit<Resolved, "handle"> {
  method: string;
  path: string;
  /** 0 until it is answered, and when the connection was cut. */
  status: number;
}

export interface Failure {
  /** `rate-limit` is a secondary limit. `cut` drops the connection. */
  kind?: "status" | "rate-limit" | "cut";
  /** Defaults to 502, or 403 for a rate limit. */
  status?: number;
  /** Seconds, for a rate limit; null leaves the header out. Defaults to 1. */
  retryAfter?: number | null;
  /** Plain text, which is how GitHub tells git why it is denied. */
  reason?: string;
}

/** Called before and after a request takes effect. It may wait, and what it returns replaces the answer. */
export type Interceptor = (
  request: LoggedRequest,
  when: "before" | "after",
) => Failure | undefined | Promise<Failure | undefined>;

export class RequestHandler {
  readonly requests: LoggedRequest[] = [];
  readonly interceptors = new Set<Interceptor>();
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { world } = this.#services;
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    const incoming = { method: request.method, url: new URL(world.url + request.url), headers: request.headers, body };
    try {
      const { handle, ...resolved } = this.#resolve(incoming);
      const logged = { ...resolved, method: incoming.method, path: incoming.url.pathname, status: 0 };
      this.requests.push(logged);
      const answer = await this.#answer(logged, handle);
      logged.status = answer ? (answer.status ?? 200) : 0;
      if (answer) write(response, answer);
      else response.destroy();
    } catch (error) {
      world.violation(`The stand-in could not serve ${request.method} ${request.url}: ${error.stack}`);
      write(response, { status: 400, json: { message: "The stand-in failed" } });
    }
    world.changed();
  }

  #resolve(incoming: Incoming): Resolved {
    const services = this.#services;
    const known = resolveApi(services, incoming) ?? resolveGit(services, incoming) ?? resolveWeb(services, incoming);
    if (known) return known;
    services.world.violation(`Unknown route: ${incoming.method} ${incoming.url.pathname}`);
    return { route: "unknown", isWrite: false, handle: () => ({ status: 404, json: { message: "Not Found" } }) };
  }

  async #answer(request: LoggedRequest, handle: Resolved["handle"]): Promise<Answer | undefined> {
    const early = await this.#intercept(request, "before");
    if (early) return failureAnswer(early);
    try {
      const answer = await handle();
      this.#services.world.changed();
      const late = await this.#intercept(request, "after");
      return late ? failureAnswer(late) : answer;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: error.status, json: { message: error.message, errors: error.errors } };
    }
  }

  async #intercept(request: LoggedRequest, when: "before" | "after"): Promise<Failure | undefined> {
    for (const interceptor of [...this.interceptors]) {
      const failure = await interceptor(request, when);
      if (failure) return failure;
    }
    return undefined;
  }
}

function failureAnswer({ kind = "status", status, retryAfter = 1, reason }: Failure): Answer | undefined {
  if (reason) return { status, headers: { "content-type": "text/plain" }, raw: reason };
  if (kind === "cut") return undefined;
  if (kind === "status") return { status: status ?? 502, json: { message: "Server Error" } };
  const headers = retryAfter === null ? {} : { "retry-after": String(retryAfter) };
  return { status: status ?? 403, headers, json: { message: "You have exceeded a secondary rate limit." } };
}

function write(response: ServerResponse, { status = 200, headers, json, raw }: Answer): void {
  const type = json === undefined ? {} : { "content-type": "application/json; charset=utf-8" };
  response.writeHead(status, { ...type, ...headers }).end(raw ?? JSON.stringify(json));
}
