import { Octokit } from "@octokit/rest";
import { Fault, messageOf } from "../core/fault.ts";
import { wait, withTimeout } from "../core/time.ts";
import { GitHubFault } from "./fault.ts";

export interface Credentials {
  token(): Promise<string>;
  /** GitHub refused this token, so the next one must be new. */
  reject?(token: string): void;
}

export interface TransportOptions extends RetryPolicy {
  apiUrl: string;
  credentials?: Credentials;
  /** By a fault's code, remedies to give in place of those for an App. */
  remedies?: Record<string, string>;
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
    throw new GitHubFault(error.status, `${method} ${new URL(url).pathname}`, error, options.remedies);
  });
  // GraphQL reports its faults with status 200.
  octokit.hook.after("request", (response, request) => {
    const [error] = (request.url.endsWith("/graphql") && response.data.errors) || [];
    if (error) throw new GitHubFault(GRAPHQL_STATUSES[error.type] ?? 422, "A GraphQL request", error, options.remedies);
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

export interface RetryPolicy {
  signal?: AbortSignal;
  /** Waits between attempts. A caller that wants an answer at once passes one that does not wait. */
  wait?: typeof wait;
}

const BACKOFF_MS = [500, 2000, 5000, 15_000] as const;
/** GitHub asks for at least a minute when it names no time. */
const UNSTATED_LIMIT_MS = 60_000;
const LONGEST_LIMIT_MS = 61 * 60_000;

/** How long a rate limit asks us to wait, or undefined when the answer is not one. */
function rateLimitDelay(response: Response, body: string): number | undefined {
  if (response.status !== 403 && response.status !== 429) return undefined;
  const bounded = (ms: number): number => Math.min(Math.max(ms, 0), LONGEST_LIMIT_MS);
  const seconds = Number.parseFloat(response.headers.get("retry-after") ?? "");
  if (Number.isFinite(seconds)) return bounded(seconds * 1000);
  const reset = Number.parseFloat(response.headers.get("x-ratelimit-reset") ?? "");
  if (response.headers.get("x-ratelimit-remaining") === "0" && Number.isFinite(reset)) {
    return bounded(Math.max(reset * 1000 - Date.now(), 0) + 1000);
  }
  return response.status === 429 || /rate limit/i.test(body) ? UNSTATED_LIMIT_MS : undefined;
}

/** Creates a thing unless it exists. GitHub can fail after it did the work, so every attempt looks first. */
export async function createOnce<T>(
  { find, create }: { find(): Promise<T | undefined>; create(): Promise<T> },
  policy: RetryPolicy,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    const existing = await find();
    if (existing !== undefined) return existing;
    try {
      return await create();
    } catch (error) {
      const delay = BACKOFF_MS[attempt];
      if (!(error instanceof GitHubFault) || error.status < 500 || delay === undefined) throw error;
      await (policy.wait ?? wait)(delay, policy.signal);
    }
  }
}
