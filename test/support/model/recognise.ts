import { readdirSync, readFileSync } from "node:fs";
import type { AgentRequest } from "./script.ts";
import { blocksOf, sha, textOf } from "./wire.ts";

const AGENTS = new URL("../../../agents/", import.meta.url);

function builtInBodies(folder: URL): [string, string][] {
  return readdirSync(folder)
    .filter((file) => file.endsWith(".md"))
    .map((file) => {
      const text = readFileSync(new URL(file, folder), "utf8");
      return [file.replace(/\.md$/, ""), text.replace(/^---\n[\s\S]*?\n---\n/, "").trim()];
    });
}

/** Names an agent: a built-in by the body of its profile, any other by the longest key that its system prompt holds. */
export function createRecogniser(folder = AGENTS) {
  const builtIn = builtInBodies(folder).sort((a, b) => b[1].length - a[1].length);
  return (system: string, keys: string[]): string | undefined =>
    builtIn.find(([, body]) => body && system.startsWith(body))?.[0] ??
    keys
      .filter((key) => system.includes(key) && !builtIn.some(([name]) => name === key))
      .sort((a, b) => b.length - a.length)[0];
}

const imagesOf = (content): Buffer[] =>
  blocksOf(content)
    .filter((block) => block.type === "image")
    .map((block) => Buffer.from(block.source.data, "base64"));

function resultsAt(messages, at) {
  const calls = blocksOf(messages[at - 1]?.content);
  return blocksOf(messages[at].content)
    .filter((block) => block.type === "tool_result")
    .map((result) => {
      const { name, input } = calls.find((block) => block.id === result.tool_use_id);
      return {
        name,
        input,
        text: textOf(result.content),
        isError: !!result.is_error,
        images: imagesOf(result.content),
      };
    });
}

/** `firstPrompts` has a hash for each of the agent's conversations so far, and is added to. */
export function describeRequest(body, agent: string, firstPrompts: string[]): AgentRequest {
  const { messages } = body;
  const results = messages.map((_, at) => resultsAt(messages, at));
  // An ask begins with the first message, and with each one that follows an accepted answer.
  const starts = results.flatMap((list, at) =>
    at === 0 || list.some((result) => result.name === "submit" && !result.isError) ? [at] : [],
  );
  const start = starts.at(-1);
  const firstPrompt = textOf(messages[0].content);
  const key = sha(firstPrompt);
  if (!firstPrompts.includes(key)) firstPrompts.push(key);
  return {
    agent,
    model: body.model,
    system: textOf(body.system),
    prompt: textOf(messages[start].content),
    firstPrompt,
    conversation: firstPrompts.indexOf(key),
    ask: starts.length - 1,
    turn: messages.slice(start).filter(({ role }) => role === "assistant").length,
    results: results.slice(start + 1).at(-1) ?? [],
    allResults: results.slice(start + 1).flat(),
    said: textOf(messages.at(-1).content),
    tools: (body.tools ?? []).map((tool) => tool.name),
    images: imagesOf(messages[start].content),
  };
}
