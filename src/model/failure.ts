import type Anthropic from "@anthropic-ai/sdk";
import { APIConnectionError, APIConnectionTimeoutError, APIError } from "@anthropic-ai/sdk";
import { codeOf, Fault, messageOf } from "../core/fault.ts";
import { isRecord } from "../core/json.ts";
import type { Redact } from "../core/redact.ts";
import type { Provider } from "./model-settings.ts";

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
const RETRIED_STATUSES = [408, 409, 424, 429];
/**
 * The status that Anthropic's own API would give for a type of error. Errors inside a stream have no status, and those
 * of a type that is not listed are outages. Bedrock's types are listed where its own status would mislead.
 */
const STATUS_OF_TYPE: Readonly<Record<string, number>> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  validationexception: 400,
  accessdeniedexception: 403,
  unrecognizedclientexception: 401,
  expiredtokenexception: 401,
  invalidsignatureexception: 401,
  servicequotaexceededexception: 429,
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

/** Who was called, for the words of a failure. */
interface Call {
  model: string;
  provider: Provider;
  redact: Redact;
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

/** Reads an error in Anthropic's, AWS's, Google's or Azure's shape. */
function readRefusal(error: APIError): Refusal {
  const [body] = [error.error].flat();
  const inner = isRecord(body) && isRecord(body.error) ? body.error : body;
  const { message, Message, status: googleCode } = isRecord(inner) ? inner : ({} as Record<string, unknown>);
  const text = message ?? Message;
  const awsType = error.headers?.get("x-amzn-errortype")?.split(":")[0];
  const byType = STATUS_OF_TYPE[(awsType ?? error.type ?? "").toLowerCase()];
  return {
    status: (awsType ? (byType ?? error.status) : (error.status ?? byType)) ?? 500,
    code: error.errorCode ?? awsType ?? (typeof googleCode === "string" ? googleCode : ""),
    // AWS goes on to quote the signed request, whose headers hold the session token.
    cause: (typeof text === "string" ? `${error.status ?? error.type}: ${text}` : error.message).replace(
      /\s*The Canonical String[\s\S]*/,
      "",
    ),
  };
}

/** The faults that only the operator can fix. Several are 400s with no code of their own, known only by their words. */
function operatorFault({ status, code, cause }: Refusal, { model, provider }: Call): Explanation | undefined {
  const says = (words: RegExp): boolean => status === 400 && words.test(cause);
  if (status === 401 || (code === "AccessDeniedException" && /API key|bearer token/i.test(cause))) {
    return ["model-key", `${provider.title} refused the key`, provider.keyRemedy];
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
  const lacksUseCase = /use case details/i.test(cause);
  if (
    (status === 404 && !lacksUseCase) ||
    says(/model identifier is invalid|on-demand throughput|not servable in region/i)
  ) {
    return ["model-not-found", `${provider.title} does not know ${model}`, provider.notFoundRemedy];
  }
  if (
    status === 403 ||
    lacksUseCase ||
    code === "FAILED_PRECONDITION" ||
    says(/access to .* is not allowed|operation not allowed/i)
  ) {
    return ["model-forbidden", `The key may not use ${model}`, provider.accessRemedy];
  }
  return undefined;
}

function permanentFault(refusal: Refusal, call: Call): Fault | undefined {
  const { status, cause } = refusal;
  const known = operatorFault(refusal, call);
  if (known) return new Fault(known[0], `${known[1]} (${cause}).`, `${known[2]}, then resume.`, { reach: "run" });
  if (status >= 500 || RETRIED_STATUSES.includes(status)) return undefined;
  if (status === 413 || /(prompt|input) is too long/i.test(cause)) {
    const message = `The conversation does not fit ${call.model} (${cause}).`;
    return new Fault("context-full", message, "Split the task, or choose a model with a larger window.", {
      reach: "agent",
    });
  }
  const remedy = "Check that the model and any gateway support tools, images and prompt caching.";
  return new Fault("model-request-refused", `${call.provider.title} refused a request (${cause}).`, remedy, {
    reach: "agent",
  });
}

export function misconfigured(cause: string, { address }: Provider, used?: Failure["used"]): Failure {
  const remedy = `Check ${address}, the key and ANTHROPIC_CUSTOM_HEADERS, then resume.`;
  return { cause, used, fault: new Fault("model-misconfigured", cause, remedy, { reach: "run" }) };
}

/** The clouds' SDKs report any failure to sign in as a connection error, though most of them do not pass by waiting. */
function isSignInRefused(error: unknown, root: unknown): boolean {
  if (!(error instanceof APIConnectionError && /credentials/i.test(error.message))) return false;
  const { status } = (error.cause ?? {}) as { status?: number };
  const isOutage = /^(ECONN|ETIMEDOUT|EAI_|ENOTFOUND|E\w+UNREACH|UND_ERR)/.test(codeOf(root));
  return !isOutage && status !== 429 && (status ?? 0) < 500;
}

export function explainFailure(error: unknown, progress: Progress, call: Call): Failure {
  const { provider } = call;
  const brief = (text: string): string => call.redact(text).replace(/\s+/g, " ").slice(0, LONGEST_CAUSE);
  if (error instanceof APIError && !(error instanceof APIConnectionError)) {
    const refusal = readRefusal(error);
    const cause = brief(refusal.cause);
    return {
      cause,
      // The API itself ended the call, so nothing more was generated than has arrived.
      used: progress.usage,
      fault: permanentFault({ ...refusal, cause }, call),
      retryAfterMs: retryAfterMs(error.headers),
    };
  }
  const root = rootCause(error);
  if (isSignInRefused(error, root)) {
    const cause = `Signing in to ${provider.title} failed (${brief(messageOf(root))}).`;
    return { cause, fault: new Fault("model-key", cause, `${provider.keyRemedy}, then resume.`, { reach: "run" }) };
  }
  if (!progress.connected && !(error instanceof APIConnectionError)) {
    return misconfigured(`No request could be made (${brief(messageOf(root))}).`, provider);
  }
  const sent =
    progress.connected || error instanceof APIConnectionTimeoutError || BROKEN_CONNECTION_CODES.includes(codeOf(root));
  const mayHaveGoneOn = progress.replying || (sent && progress.elapsedMs > REFUSED_WITHIN_MS);
  return { cause: brief(messageOf(root) || codeOf(root)), used: mayHaveGoneOn ? "unknown" : progress.usage };
}
