import type Anthropic from "@anthropic-ai/sdk";
import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk";
import { codeOf, Fault, messageOf } from "../core/fault.ts";
import type { Redact } from "../core/redact.ts";

/** One failed attempt. */
export interface Failure {
  cause: string;
  /** What the API may bill: nothing, a known usage, or an unknown amount, for which the reservation is charged. */
  used?: Anthropic.Usage | "unknown";
  /** Set when trying again cannot help. */
  fault?: Fault;
  retryAfterMs?: number;
}

/** How far an attempt had come when it failed. */
export interface Progress {
  /** The API had answered 200. */
  connected: boolean;
  /** The model had begun its reply. */
  replying: boolean;
  /** The input as the stream reported it, and the output that had arrived. */
  usage?: Anthropic.Usage;
  elapsedMs: number;
}

const SPEND_LIMIT_CODES = ["enforced_spend_limit_reached", "contract_spend_limit_reached"];
/** Error codes that are about the account, its workspace or its key, so that every agent's request would get them. */
const ACCOUNT_CODES =
  /^(organization|parent_organization|workspace|claude_code|cmek|key|linked|legal|region|provider)_/;
/** Socket errors that can come after the request went out. The others mean that no connection was made. */
const BROKEN_CONNECTION_CODES = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET", "UND_ERR_HEADERS_TIMEOUT"];
const RETRIED_STATUSES = [408, 409, 429];
/** An error inside a stream has a type and no status. Types that are not listed here are outages. */
const STATUS_OF_TYPE: Readonly<Record<string, number>> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};
/** A connection that breaks this soon, before any reply, was refused. Later, a gateway may be holding a reply back. */
const REFUSED_WITHIN_MS = 5000;
const LONGEST_CAUSE = 500;

interface Refusal {
  status: number;
  /** The error's own code, or the empty text. */
  code: string;
  cause: string;
}

type Explanation = [code: string, message: string, remedy: string];

function rootCause(error: unknown): unknown {
  return typeof error === "object" && error !== null && "cause" in error && error.cause
    ? rootCause(error.cause)
    : error;
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const readings = [Number(headers?.get("retry-after-ms")), Number(after) * 1000, Date.parse(after) - Date.now()];
  return readings.find((ms) => ms > 0);
}

/** The faults that only the operator can fix. Several are 400s with no code of their own, known only by their words. */
function operatorFault({ status, code, cause }: Refusal, model: string): Explanation | undefined {
  const says = (words: RegExp): boolean => status === 400 && words.test(cause);
  if (status === 401) {
    return ["model-key", "The model API refused the key", "Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"];
  }
  if (status === 402 || SPEND_LIMIT_CODES.includes(code) || says(/(usage|spend) limit|credit balance/i)) {
    return ["model-spend-limit", "The model account has reached its spend limit", "Raise the limit or add credit"];
  }
  if (says(/retention/i)) {
    const remedy = "Turn on 30-day data retention for the organisation, or choose another model";
    return ["model-retention", `${model} is not available with this account's data retention`, remedy];
  }
  if (says(/anthropic-workspace-id/i)) {
    const remedy = "Set ANTHROPIC_WORKSPACE_ID to the id of one of the key's workspaces, from the Claude Console";
    return ["model-workspace", "The model key needs to be told its workspace", remedy];
  }
  if (code === "inference_geo_required") {
    const remedy = "Give the key's workspace a default inference geo in the Claude Console";
    return ["model-account", "The model account does not say where requests may run", remedy];
  }
  if (code === "organization_on_hold" || says(/organization has been disabled/i)) {
    const remedy = "Have an admin of the organisation ask Anthropic to restore it, or use another organisation's key";
    return ["model-account", "The model account is disabled", remedy];
  }
  if (status < 500 && status !== 429 && ACCOUNT_CODES.test(code)) {
    const remedy = `Have an admin of the organisation correct that in the Claude Console (${code}), or use another key`;
    return ["model-account", "The model account's settings refuse every request", remedy];
  }
  if (status === 403) {
    return ["model-forbidden", `The key may not use ${model}`, "Give the key access, or choose another model"];
  }
  if (status === 404) {
    return ["model-not-found", `The model API does not know ${model}`, "Check the model's id and ANTHROPIC_BASE_URL"];
  }
  return undefined;
}

function permanentFault(refusal: Refusal, model: string): Fault | undefined {
  const { status, cause } = refusal;
  const known = operatorFault(refusal, model);
  if (known) return new Fault(known[0], `${known[1]} (${cause}).`, `${known[2]}, then resume.`, { reach: "run" });
  if (status >= 500 || RETRIED_STATUSES.includes(status)) return undefined;
  if (status === 413 || /prompt is too long/i.test(cause)) {
    const message = `The conversation does not fit ${model} (${cause}).`;
    return new Fault("context-full", message, "Split the task, or choose a model with a larger window.", {
      reach: "agent",
    });
  }
  const remedy = "Check that the model and any gateway support tools, images and prompt caching.";
  return new Fault("model-request-refused", `The model API refused a request (${cause}).`, remedy, { reach: "agent" });
}

export function misconfigured(cause: string, used?: Failure["used"]): Failure {
  const remedy = "Check ANTHROPIC_BASE_URL, the key and ANTHROPIC_CUSTOM_HEADERS, then resume.";
  return { cause, used, fault: new Fault("model-misconfigured", cause, remedy, { reach: "run" }) };
}

export function explainFailure(error: unknown, progress: Progress, model: string, redact: Redact): Failure {
  const brief = (text: string): string => redact(text).replace(/\s+/g, " ").slice(0, LONGEST_CAUSE);
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    const cause = brief(error.apiMessage ? `${error.status ?? error.type}: ${error.apiMessage}` : error.message);
    const status = error.status ?? STATUS_OF_TYPE[error.type ?? ""] ?? 500;
    return {
      cause,
      // The API itself ended the call, so nothing more was generated than has arrived.
      used: progress.usage,
      fault: permanentFault({ status, code: error.errorCode ?? "", cause }, model),
      retryAfterMs: retryAfterMs(error.headers),
    };
  }
  const root = rootCause(error);
  if (!progress.connected && !(error instanceof APIConnectionError)) {
    return misconfigured(`No request could be made (${brief(messageOf(root))}).`);
  }
  const sent =
    progress.connected || error instanceof APIConnectionTimeoutError || BROKEN_CONNECTION_CODES.includes(codeOf(root));
  const mayHaveGoneOn = progress.replying || (sent && progress.elapsedMs > REFUSED_WITHIN_MS);
  return { cause: brief(messageOf(root) || codeOf(root)), used: mayHaveGoneOn ? "unknown" : progress.usage };
}
