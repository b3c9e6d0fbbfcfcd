import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { PipedProcess } from "../../sandbox/sandbox.ts";

function* messagesIn(buffer: ReadBuffer): Generator<JSONRPCMessage> {
  for (;;) {
    try {
      const message = buffer.readMessage();
      if (!message) return;
      yield message;
    } catch {
      // Servers print banners and logs among their messages. The buffer has already moved past the line.
    }
  }
}

/** The protocol's stdio transport, over a process that runs in the sandbox. */
export function sandboxTransport(server: PipedProcess): Transport {
  const buffer = new ReadBuffer();
  const transport: Transport = {
    async start() {
      server.stdout.on("data", (chunk: Buffer) => {
        try {
          buffer.append(chunk);
        } catch {
          // One message has outgrown the buffer, and its call could only wait for the timeout.
          void server.stop();
        }
        for (const message of messagesIn(buffer)) transport.onmessage?.(message);
      });
      server.stdin.on("error", (error) => transport.onerror?.(error));
      const closed = (): void => transport.onclose?.();
      server.exited.then(closed, closed);
    },
    async send(message) {
      server.stdin.write(serializeMessage(message));
    },
    close: () => server.stop(),
  };
  return transport;
}
