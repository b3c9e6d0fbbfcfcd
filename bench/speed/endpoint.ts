import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { composeMessage, sendError, sendStream } from "../../test/support/model/respond.ts";
import type { Reply } from "../../test/support/model/script.ts";
import { blocksOf } from "../../test/support/model/wire.ts";

export interface Endpoint {
  url: string;
  /** Of every request so far. */
  bytes: number;
  /** Tool calls that came back as errors, and requests that the script has no reply for. */
  failures: string[];
  close(): void;
}

const USAGE = { input_tokens: 1000, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

/**
 * The model stand-in's streams without its checks, whose cost grows with the request and would count against whoever
 * sends more. Conversation `n` is under `/n`. `beforeEnd` is awaited before each conversation's last reply.
 */
export async function startEndpoint(scripts: Reply[][], beforeEnd?: () => Promise<void>): Promise<Endpoint> {
  const server = createServer(async (request, response) => {
    const raw = await buffer(request);
    const script = scripts[Number(/^\/(\d+)\/v1\/messages(?:\?|$)/.exec(request.url ?? "")?.[1])];
    if (!script) return sendError(response, { code: 404 });
    endpoint.bytes += raw.length;
    const { messages, model, max_tokens } = JSON.parse(raw.toString());
    const turn = messages.filter(({ role }) => role === "assistant").length;
    const results = blocksOf(messages.findLast(({ role }) => role === "user").content);
    endpoint.failures.push(...results.filter((block) => block.is_error).map((block) => JSON.stringify(block)));
    const reply = script[turn];
    if (!reply) {
      endpoint.failures.push(`There is no turn ${turn}.`);
      return sendError(response, { code: 400 });
    }
    if (turn === script.length - 1) await beforeEnd?.();
    sendStream(response, reply, composeMessage(reply, { max_tokens }, { thinks: false }), model, USAGE);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint: Endpoint = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    bytes: 0,
    failures: [],
    close: () => server.close().closeAllConnections(),
  };
  return endpoint;
}
