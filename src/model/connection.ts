import Anthropic from "@anthropic-ai/sdk";
import type { MessageStream } from "@anthropic-ai/sdk/lib/MessageStream";
import { createRedactor } from "../core/redact.ts";
import { openCloudSdk, type Sdk } from "./clouds.ts";
import { explainFailure, type Failure, misconfigured, type Progress } from "./failure.ts";
import { type ModelSettings, providerOf, requireCredential } from "./model-settings.ts";
import { TYPICAL_BYTES_PER_TOKEN } from "./size.ts";

export type Attempt = { message: Anthropic.Message } | { failure: Failure };
export type Connection = (
  params: Anthropic.MessageStreamParams,
  signal: AbortSignal,
  onStreaming?: () => void,
) => Promise<Attempt>;

// Each attempt needs a reservation, and the SDK never retries a stream that has begun.
const SDK_OPTIONS = { maxRetries: 0, logLevel: "off" } as const;

async function openSdk(settings: ModelSettings): Promise<Sdk> {
  const { cloud, headers, workspaceId } = settings;
  requireCredential(settings);
  if (cloud) return openCloudSdk(cloud, { ...SDK_OPTIONS, defaultHeaders: headers });
  const credential = settings.apiKey || settings.authToken;
  return new Anthropic({
    ...SDK_OPTIONS,
    // Keys and tokens travel in the same header. With neither, the SDK would look for credentials of its own.
    apiKey: credential || "none",
    baseURL: settings.baseUrl ?? null,
    defaultHeaders: { ...(!credential && { Authorization: null }), "anthropic-workspace-id": workspaceId, ...headers },
  });
}

/** Follows a stream's events, to know what had been used if it fails. */
function watch(stream: MessageStream, maxTokens: number): () => Progress & { contentType?: string } {
  const startedAt = performance.now();
  let contentType: string | undefined;
  let reported: Anthropic.Usage | undefined;
  let replying = false;
  let outputBytes = 0;
  stream.on("connect", () => {
    contentType = stream.response?.headers.get("content-type") ?? "";
  });
  stream.on("streamEvent", (event, snapshot) => {
    reported = snapshot.usage;
    if (event.type === "content_block_start") replying = true;
    if (event.type !== "content_block_delta") return;
    const { type: _, ...text } = event.delta;
    outputBytes += Buffer.byteLength(Object.values(text).join(""));
  });
  return () => {
    // A stream counts its output only at its end.
    const estimate = Math.min(maxTokens, Math.ceil(outputBytes / TYPICAL_BYTES_PER_TOKEN));
    const usage = reported && { ...reported, output_tokens: Math.max(reported.output_tokens, estimate) };
    return {
      connected: contentType !== undefined,
      contentType,
      replying,
      usage,
      elapsedMs: performance.now() - startedAt,
    };
  };
}

/** Returns a function that makes one attempt at a call. A failure is returned, not thrown. */
export async function connect(settings: ModelSettings): Promise<Connection> {
  const sdk = await openSdk(settings);
  const provider = providerOf(settings);
  const { apiKey = "", authToken = "", headers, cloud } = settings;
  const redact = createRedactor([apiKey, authToken, ...Object.values(headers), ...(cloud?.secrets ?? [])]);
  return async (params, signal, onStreaming) => {
    const stream = sdk.messages.stream(params, { signal });
    const progress = watch(stream, params.max_tokens);
    stream.once("streamEvent", () => onStreaming?.());
    try {
      return { message: await stream.finalMessage() };
    } catch (error) {
      if (signal.aborted) return { failure: { cause: "aborted", used: "unknown" } };
      const { contentType } = progress();
      if (contentType && !contentType.includes("event-stream")) {
        // A gateway that does not stream has still called the model. A web page has not.
        const cause = `The model API's address answered with ${contentType}, not with a stream of events.`;
        return { failure: misconfigured(cause, provider, contentType.includes("json") ? "unknown" : undefined) };
      }
      return { failure: explainFailure(error, progress(), { model: params.model, provider, redact }) };
    }
  };
}
