import Anthropic from "@anthropic-ai/sdk";
import { createRedactor } from "../core/redact.ts";
import { explainFailure, type Failure, misconfigured } from "./failure.ts";
import { type ModelSettings, requireCredential } from "./model-settings.ts";

export type Attempt = { message: Anthropic.Message } | { failure: Failure };
export type Connection = (
  params: Anthropic.MessageStreamParams,
  signal: AbortSignal,
  onStreaming?: () => void,
) => Promise<Attempt>;

function openSdk(settings: ModelSettings): Anthropic {
  const credential = settings.apiKey || settings.authToken;
  requireCredential(settings);
  return new Anthropic({
    // Keys and tokens travel in the same header. With neither, the SDK would look for credentials of its own.
    apiKey: credential || "none",
    baseURL: settings.baseUrl ?? null,
    defaultHeaders: { ...(!credential && { Authorization: null }), ...settings.headers },
    // Each attempt needs a reservation, and the SDK never retries a stream that has begun.
    maxRetries: 0,
    logLevel: "off",
  });
}

/** Returns a function that makes one attempt at a call. A failure is returned, not thrown. */
export function connect(settings: ModelSettings): Connection {
  const sdk = openSdk(settings);
  const redact = createRedactor([settings.apiKey ?? "", settings.authToken ?? "", ...Object.values(settings.headers)]);
  return async (params, signal, onStreaming) => {
    let contentType: string | undefined;
    try {
      const stream = sdk.messages.stream(params, { signal });
      stream.on("connect", () => {
        contentType = stream.response?.headers.get("content-type") ?? "";
      });
      stream.once("streamEvent", () => onStreaming?.());
      return { message: await stream.finalMessage() };
    } catch (error) {
      if (signal.aborted) return { failure: { cause: "aborted", charged: true } };
      if (contentType && !contentType.includes("event-stream")) {
        // A gateway that does not stream has still called the model. A web page has not.
        const cause = `The model API's address answered with ${contentType}, not with a stream of events.`;
        return { failure: misconfigured(cause, contentType.includes("json")) };
      }
      return { failure: explainFailure(error, contentType !== undefined, params.model, redact) };
    }
  };
}
