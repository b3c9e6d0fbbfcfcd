import { z } from "zod";
import type { Blobs } from "../../core/blobs.ts";
import { isRecord, parseJson } from "../../core/json.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { AgentRun } from "../../core/stage-record.ts";
import { type TranscriptEntry, transcriptEntrySchema } from "../../core/transcript.ts";
import { count, oneLine, present, shorten, usd } from "../format.ts";
import { recordBlobs } from "../pictures.ts";
import type { RunView } from "../view.ts";
import { badge, code, codeBlock, fold, link, list, muted, picture, prose, titled } from "./elements.ts";
import { type Content, html } from "./markup.ts";

export type Transcripts = ReadonlyMap<string, readonly TranscriptEntry[]>;

/** Loads the agents' transcripts. A lost or damaged transcript is left out, and the page says so. */
export async function loadTranscripts(record: RunRecord, blobs: Blobs): Promise<Map<string, TranscriptEntry[]>> {
  const transcripts = new Map<string, TranscriptEntry[]>();
  for (const hash of recordBlobs(record).transcripts) {
    const entries = await blobs
      .get(hash)
      .then((bytes) => z.array(transcriptEntrySchema).parse(JSON.parse(bytes.toString())))
      .catch(() => undefined);
    if (entries) transcripts.set(hash, entries);
  }
  return transcripts;
}

export function transcriptPictures(transcripts: Transcripts): string[] {
  const entries = [...transcripts.values()].flat();
  return [...new Set(entries.flatMap((entry) => (entry.type === "text" ? [] : entry.pictures)))];
}

/** One fold for each conversation. Without `transcripts`, the reader is told who can see them. */
export function agentFolds(
  agents: readonly AgentRun[],
  id: string,
  transcripts: Transcripts | undefined,
  view: RunView,
): Content {
  if (agents.length === 0) return undefined;
  if (!transcripts) {
    const rows = list(agents.map((agent) => agentHeading(agent, agents)));
    return [
      rows,
      muted([
        "Transcripts are for the server's operator",
        view.links.transcripts && link("Sign in", view.links.transcripts),
      ]),
    ];
  }
  return agents.map((agent, number) => {
    const entries = transcripts.get(agent.transcript ?? "");
    const missing = agent.status === "running" ? "The transcript has not been saved yet." : "There is no transcript.";
    const body = entries?.length
      ? entries.map((it, index) => entry(it, `${id}-${number}-${index}`, view))
      : muted([missing]);
    return fold(`${id}-${number}`, agentHeading(agent, agents, entries), body);
  });
}

function agentHeading(agent: AgentRun, all: readonly AgentRun[], entries?: readonly TranscriptEntry[]): Content {
  const turns = all.filter(({ label }) => label === agent.label);
  const facts = present([
    turns.length > 1 && `${turns.indexOf(agent) + 1} of ${turns.length}`,
    agent.round && `fix round ${agent.round}`,
    agent.model,
    count(agent.usage.calls, "model reply", "model replies"),
    entries && count(entries.filter(({ type }) => type === "tool").length, "tool call"),
    usd(agent.usage.costUsd),
  ]);
  const state = agent.status !== "answered" && [" ", badge(agent.status)];
  return html`<strong>${agent.label}</strong>${state} <span class="muted">${facts.join(" · ")}</span>`;
}

function entry(item: TranscriptEntry, id: string, view: RunView): Content {
  if (item.type === "text") return prose(item.text);
  const pictures = item.pictures.map((hash, index) => picture(hash, `Picture ${index + 1} that the agent saw`, view));
  if (item.type === "prompt") {
    const start = shorten(oneLine(item.text.slice(0, 200)), 80);
    return fold(id, html`Prompt <span class="muted">${start}</span>`, [codeBlock(item.text), pictures]);
  }
  const parsed = parseJson(Buffer.from(item.input));
  const input = isRecord(parsed) ? parsed : { input: item.input };
  const summary = [
    html`<strong>${item.name}</strong> `,
    code(mainArguments(input)),
    item.isError && [" ", badge("failed", "error")],
  ];
  return fold(id, summary, [
    titled(4, "Input", codeBlock(describeInput(input))),
    titled(4, "Output", [codeBlock(item.output) || muted(["No text."]), pictures]),
  ]);
}

/** A call's short arguments, such as its path, target and value. A file's content or an edit is left for the fold. */
function mainArguments(input: Record<string, unknown>): string {
  const short = Object.entries(input).flatMap(([name, value], index) => {
    if (typeof value === "number") return `${name} ${value}`;
    return typeof value === "string" && (index === 0 || !/\n|.{100}/.test(value)) ? value.slice(0, 300) : [];
  });
  return shorten(oneLine(short.join(" · ")), 120);
}

/** Text is shown with its own line breaks, since a file is unreadable as a JSON string. */
function describeInput(input: Record<string, unknown>): string {
  const fields = Object.entries(input).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return `${name}:${text.includes("\n") ? "\n" : " "}${text}`;
  });
  return present(fields).join("\n");
}
