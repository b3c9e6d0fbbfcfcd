import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk";
import { codeOf, Fault, messageOf } from "../core/fault.ts";
import type { Redact } from "../core/redact.ts";

/** One failed attempt. */
export interface Failure {
  cause: string;
  /** The API may have worked on the request, and so may bill it. */
  charged: boolean;
  /** Set when trying again cannot help. */
  fault?: Fault;
  retryAfterMs?: number;
}

const SPEND_LIMIT_CODES = ["enforced_spend_limit_reached", "contract_spend_limit_reached"];
/** Socket errors that can come after the request went out. The others mean that no connection was made. */
const BROKEN_CONNECTION_CODES = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET", "UND_ERR_HEADERS_TIMEOUT"];
const RETRIED_STATUSES = [408, 409, 429];
const LONGEST_CAUSE = 500;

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

/** The faults that only the operator can fix, as a code, a message and a remedy. */
function operatorFault(error: APIError, cause: string, model: string): [string, string, string] | undefined {
  // A limit that the customer set, a retention rule and an overlong prompt are 400s with no code of their own.
  const says = (words: RegExp): boolean => error.status === 400 && words.test(cause);
  if (error.status === 401) {
    return ["model-key", "The model API refused the key", "Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"];
  }
  if (
    error.status === 402 ||
    SPEND_LIMIT_CODES.includes(error.errorCode ?? "") ||
    says(/(usage|spend) limit|credit balance/i)
  ) {
    return ["model-spend-limit", "The model account has reached its spend limit", "Raise the limit or add credit"];
  }
  if (says(/retention/i)) {
    const remedy = "Turn on 30-day data retention for the organisation, or choose another model";
    return ["model-retention", `${model} is not available with this account's data retention`, remedy];
  }
  if (error.status === 403) {
    return ["model-forbidden", `The key may not use ${model}`, "Give the key access, or choose another model"];
  }
  if (error.status === 404) {
    return ["model-not-found", `The model API does not know ${model}`, "Check the model's id and ANTHROPIC_BASE_URL"];
  }
  return undefined;
}

function permanentFault(error: APIError, cause: string, model: string): Fault | undefined {
  const known = operatorFault(error, cause, model);
  if (known) return new Fault(known[0], `${known[1]} (${cause}).`, `${known[2]}, then resume.`, { reach: "run" });
  if (error.status === undefined || error.status >= 500 || RETRIED_STATUSES.includes(error.status)) return undefined;
  if (error.status === 413 || /prompt is too long/i.test(cause)) {
    const message = `The conversation does not fit ${model} (${cause}).`;
    return new Fault("context-full", message, "Split the task, or choose a model with a larger window.", {
      reach: "agent",
    });
  }
  const remedy = "Check that the model and any gateway support tools, images and prompt caching.";
  return new Fault("model-request-refused", `The model API refused a request (${cause}).`, remedy, { reach: "agent" });
}

export function misconfigured(cause: string, charged: boolean): Failure {
  const remedy = "Check ANTHROPIC_BASE_URL, the key and ANTHROPIC_CUSTOM_HEADERS, then resume.";
  return { cause, charged, fault: new Fault("model-misconfigured", cause, remedy, { reach: "run" }) };
}

/** `began`: the API had answered 200 when the error came. */
export function explainFailure(error: unknown, began: boolean, model: string, redact: Redact): Failure {
  const brief = (text: string): string => redact(text).replace(/\s+/g, " ").slice(0, LONGEST_CAUSE);
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    const cause = brief(error.apiMessage ? `${error.status ?? error.type}: ${error.apiMessage}` : error.message);
    return {
      cause,
      charged: began,
      fault: permanentFault(error, cause, model),
      retryAfterMs: retryAfterMs(error.headers),
    };
  }
  const root = rootCause(error);
  if (!began && !(error instanceof APIConnectionError)) {
    return misconfigured(`No request could be made (${brief(messageOf(root))}).`, false);
  }
  const sent = error instanceof APIConnectionTimeoutError || BROKEN_CONNECTION_CODES.includes(codeOf(root));
  return { cause: brief(messageOf(root) || codeOf(root)), charged: began || sent };
}
