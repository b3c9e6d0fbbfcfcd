import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach } from "@jest/globals";
import sharp from "sharp";
import { z } from "zod";
import { runAgent } from "../../src/agent/run-agent.ts";
import { loadRules } from "../../src/config/rules/load.ts";
import { memorySource } from "../config/configured.ts";
import { type ModelOptions, type Script, startModel, submit } from "../support/model/index.ts";
import { testProfile, testRuntime } from "../support/model/runtime.ts";
import { temporaryTree } from "../support/sandbox.ts";

export const SECRET = "canary-4f9a1c77";
export const done = submit({ summary: "done" });
export const never = new AbortController().signal;

const closers: (() => Promise<unknown>)[] = [];
afterEach(async () => {
  const results = await Promise.allSettled(closers.splice(0).map((close) => close()));
  for (const result of results) if (result.status === "rejected") throw result.reason;
});

export function closeLater(close: () => Promise<unknown>) {
  closers.push(close);
}

export async function treeWith(files = {}, policy = {}) {
  const made = await temporaryTree(files, { policy });
  closeLater(made.close);
  return made;
}

export const picture = (width: number, height: number, background = "teal") =>
  sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();

/** A real sandbox and the real client, around one scripted agent. */
export async function agentWith(
  script: Script,
  { files = {}, capUsd = 20, policy = {}, options = {} as ModelOptions } = {},
) {
  const model = await startModel({ carpenter: script }, options);
  closeLater(() => model.close());
  const { tree, dir, base } = await treeWith(files, policy);
  const runtime = testRuntime(model.settings, { capUsd, secrets: [SECRET] });
  const usage = [];
  const transcript = [];
  const rules = await loadRules(memorySource(files));
  const run = ({ profile = {}, ...task } = {}) =>
    runAgent(runtime, {
      profile: testProfile(profile),
      tree,
      rules,
      access: "write",
      prompt: [{ type: "text", text: "Build a shelf." }],
      answer: z.object({ summary: z.string() }),
      onUsage: (one) => usage.push(one),
      onTranscript: (entry) => transcript.push(entry),
      signal: never,
      ...task,
    });
  return { model, runtime, tree, dir, base, usage, transcript, run, last: () => model.requests.at(-1) };
}

/** An HTTP server on loopback that counts its requests. */
export async function serve(handler, host = "127.0.0.1") {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    handler(request, response);
  });
  await once(server.listen(0, host), "listening");
  closeLater(async () => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://${host}:${server.address().port}`, port: server.address().port, requests };
}
