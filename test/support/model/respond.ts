import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { Reply } from "./script.ts";
import { thinkingFor } from "./signatures.ts";
import { tokensOf } from "./usage.ts";

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};
const OVERLOADED = { type: "overloaded_error", message: "Overloaded" };
const DELTA_CHARACTERS = 400;

export function sendError(response: ServerResponse, { code, message, errorCode, headers }: Reply["status"]): void {
  const type = ERROR_TYPES[code] ?? "api_error";
  const error = { type, message: message ?? type, ...(errorCode && { details: { error_code: errorCode } }) };
  response.writeHead(code, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ type: "error", error }));
}

/** The reply as the API would give it: ids, a signed thinking block, and a cut at `max_tokens`. */
export function composeMessage(reply: Reply, body, rules) {
  const blocks = reply.blocks.map((block) =>
    block.type === "tool_use" ? { ...block, id: `toolu_${randomUUID().replaceAll("-", "").slice(0, 24)}` } : block,
  );
  const needed = blocks.reduce((sum, block) => sum + tokensOf(block), 1);
  const natural = blocks.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn";
  const stopReason = needed > body.max_tokens ? "max_tokens" : (reply.stopReason ?? natural);
  const wanted = stopReason === "max_tokens" ? body.max_tokens : Math.max(needed, reply.outputTokens ?? 0);
  const thinks = body.thinking ? body.thinking.type !== "disabled" : rules.thinks;
  return {
    blocks: thinks ? [thinkingFor(body), ...blocks] : blocks,
    stopReason,
    outputTokens: Math.min(wanted, body.max_tokens),
  };
}

function* pieces(text: string) {
  for (let at = 0; at < text.length; at += DELTA_CHARACTERS) yield text.slice(at, at + DELTA_CHARACTERS);
}

function* blockEvents(block, index: number, cutOff: boolean) {
  const start = (empty) => ({ type: "content_block_start", index, content_block: { ...block, ...empty } });
  const delta = (fields) => ({ type: "content_block_delta", index, delta: fields });
  if (block.type === "thinking") {
    yield start({ signature: "" });
    yield delta({ type: "signature_delta", signature: block.signature });
  } else if (block.type === "text") {
    yield start({ text: "", citations: null });
    for (const text of pieces(block.text)) yield delta({ type: "text_delta", text });
  } else {
    const json = JSON.stringify(block.input);
    yield start({ input: {}, caller: { type: "direct" } });
    for (const piece of pieces(cutOff ? json.slice(0, -3) : json)) {
      yield delta({ type: "input_json_delta", partial_json: piece });
    }
  }
  yield { type: "content_block_stop", index };
}

export function sendStream(response: ServerResponse, reply: Reply, message, model: string, usage): void {
  const send = (event, then?) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`, then);
  const opening = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: null,
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (reply.reaches !== "nothing")
    send({ type: "message_start", message: { ...opening, usage: { ...usage, output_tokens: 1 } } });
  for (const [index, block] of (reply.reaches ? [] : message.blocks).entries()) {
    const cutOff = message.stopReason === "max_tokens" && index === message.blocks.length - 1;
    for (const event of blockEvents(block, index, cutOff)) send(event);
  }
  if (reply.breaks === "cut") send({ type: "ping" }, () => response.destroy());
  if (reply.breaks === "cut" || reply.breaks === "hang") return;
  if (reply.breaks === "error") send({ type: "error", error: reply.error ?? OVERLOADED });
  if (!reply.breaks) {
    const delta = { stop_reason: message.stopReason, stop_sequence: null, stop_details: reply.stopDetails ?? null };
    send({ type: "message_delta", delta, usage: { output_tokens: message.outputTokens } });
    send({ type: "message_stop" });
  }
  response.end();
}
