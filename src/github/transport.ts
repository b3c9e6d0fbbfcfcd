import { Octokit } from "@octokit/rest";
import { Fault, messageOf } from "../core/fault.ts";
import { wait, withTimeout } from "../core/time.ts";
import { GitHubFault } from "./fault.ts";
import { BACKOFF_MS, type RetryPolicy, rateLimitDelay } from "./retry.ts";

export interface Credentials {
  token(): Promise<string>;
  /** GitHub refused this token, so the next one must be new. */
  reject?(token: string): void;
}

export interface TransportOptions extends RetryPolicy {
  apiUrl: string;
  credentials?: Credentials;
  /** Runs before every attempt at a write, also after a wait. What it throws reaches the caller. */
  beforeWrite?: () => Promise<void>;
}

const REQUEST_TIMEOUT_MS = 30_000;
const RATE_LIMIT_WAITS = 5;
/** POSTs that do no harm when they happen twice. Our GraphQL mutations all set a state. */
const REPEATABLE_POST = /\/(graphql|access_tokens|attempts|reactions)$/;
const GRAPHQL_STATUSES: Record<string, number> = { FORBIDDEN: 403, NOT_FOUND: 404, RATE_LIMITED: 429, INTERNAL: 500 };

/** Carries an error of ours through Octokit, which would otherwise report it as a 500 from GitHub. */
class Interruption extends Error {}

export function createOctokit(options: TransportOptions): Octokit {
  const quiet = (): void => {};
  const octokit = new Octokit({
    baseUrl: options.apiUrl,
    userAgent: "orchestrate",
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    request: { fetch: (url: string, init: RequestInit) => send(url, init, options) },
  });
  octokit.hook.error("request", (error, request) => {
    options.signal?.throwIfAborted();
    if (error.cause instanceof Interruption) throw error.cause.cause;
    if (error instanceof Fault || !("status" in error)) throw error;
    const { method, url } = octokit.request.endpoint(request);
    throw new GitHubFault(error.status, `${method} ${new URL(url).pathname}`, error);
  });
  // GraphQL reports its faults with status 200.
  octokit.hook.after("request", (response, request) => {
    const [error] = (request.url.endsWith("/graphql") && response.data.errors) || [];
    if (error) throw new GitHubFault(GRAPHQL_STATUSES[error.type] ?? 422, "A GraphQL request", error);
  });
  return octokit;
}

async function send(url: string, init: RequestInit, options: TransportOptions): Promise<Response> {
  const repeatable = init.method !== "POST" || REPEATABLE_POST.test(new URL(url).pathname);
  const backoff = repeatable ? [...BACKOFF_MS] : [];
  const sleep = options.wait ?? wait;
  let limitWaits = 0;
  let renewed = false;
  for (;;) {
    const token = await prepare(url, init, options);
    const answer = await attempt(url, init, token, options.signal);
    if ("error" in answer || answer.response.status >= 500) {
      const delay = backoff.shift();
      if (delay !== undefined) await sleep(delay, options.signal);
      else if ("error" in answer) throw answer.error;
      else return answer.response;
      continue;
    }
    // A request that was refused for its rate or its token had no effect, so even a POST can be sent again.
    const limit = rateLimitDelay(answer.response, answer.body);
    if (limit !== undefined && limitWaits++ < RATE_LIMIT_WAITS) {
      await sleep(limit, options.signal);
    } else if (answer.response.status === 401 && token && options.credentials?.reject && !renewed) {
      options.credentials.reject(token);
      renewed = true;
    } else return answer.response;
  }
}

async function prepare(url: string, init: RequestInit, options: TransportOptions): Promise<string | undefined> {
  const reads = url.endsWith("/graphql") ? /^\{"query":"query\b/.test(String(init.body)) : init.method === "GET";
  try {
    options.signal?.throwIfAborted();
    const token = await options.credentials?.token();
    if (!reads) await options.beforeWrite?.();
    return token;
  } catch (cause) {
    throw new Interruption(messageOf(cause), { cause });
  }
}

type Answer = { response: Response; body: string } | { error: Error };

async function attempt(url: string, init: RequestInit, token?: string, signal?: AbortSignal): Promise<Answer> {
  const headers = new Headers(init.headers);
  if (token) headers.set("authorization", `Bearer ${token}`);
  const exchange = async (deadline: AbortSignal): Promise<Answer> => {
    const response = await fetch(url, { ...init, headers, signal: deadline });
    // Octokit takes a body that was cut short for an empty one, so the body is read here, where that is an error.
    const body = await response.text();
    const copy = Object.defineProperty(new Response(body === "" ? null : body, response), "url", { value: url });
    return { response: copy, body };
  };
  try {
    return await withTimeout(exchange, { ms: REQUEST_TIMEOUT_MS, signal });
  } catch (error) {
    const cause = (error as { cause?: unknown }).cause ?? error;
    return { error: new Error(`no answer (${messageOf(cause)})`) };
  }
}
