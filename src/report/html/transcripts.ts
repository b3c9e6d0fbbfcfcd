import { z } from "zod";
import type { Blobs } from "../../core/blobs.ts";
import { isRecord, parseJson } from "../../core/json.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { AgentRun } from "../../core/stage-record.ts";
import { type TranscriptEntry, transcriptEntrySchema } from "../../core/transcript.ts";
import { count, oneLine, present, shorten, usd } from "../format.ts";
import { recordBlobs } from "../pictures.ts";
import type { RunView } from "../view.ts";
import { badge, code, codeBlock, fold, muted, picture, prose } from "./elements.ts";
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

export function agentFold(agent: AgentRun, id: string, transcripts: Transcripts, view: RunView): Content {
  const entries = transcripts.get(agent.transcript ?? "");
  const facts = [agent.model, count(agent.usage.calls, "call"), usd(agent.usage.costUsd)].join(" · ");
  const state = agent.status !== "answered" && [" ", badge(agent.status)];
  const missing = agent.status === "running" ? "The transcript has not been saved yet." : "There is no transcript.";
  return fold(
    id,
    html`<strong>${agent.label}</strong>${state} <span class="muted">${facts}</span>`,
    entries?.length ? entries.map((it, index) => entry(it, `${id}-${index}`, view)) : muted([missing]),
  );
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
    code(shorten(oneLine(mainArgument(input).slice(0, 300)), 100)),
    item.isError && [" ", badge("failed", "error")],
  ];
  return fold(id, summary, [
    codeBlock(describeInput(input)),
    codeBlock(item.output) || muted(["No output."]),
    pictures,
  ]);
}

/** The first text among a call's arguments, which is its path, pattern or command. */
function mainArgument(input: Record<string, unknown>): string {
  return Object.values(input).find((value) => typeof value === "string") ?? "";
}

/** Text is shown with its own line breaks, since a file is unreadable as a JSON string. */
function describeInput(input: Record<string, unknown>): string {
  const fields = Object.entries(input).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return `${name}:${text.includes("\n") ? "\n" : " "}${text}`;
  });
  return present(fields).join("\n");
}
