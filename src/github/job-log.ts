import { stripVTControlCharacters } from "node:util";

const LINES_BEFORE = 120;
const LINES_AFTER = 15;
const LINE_LENGTH = 400;
const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;

/** The lines that lead up to a job's first error, or its last lines, read in bounded memory. */
export async function failingPart(log: AsyncIterable<Uint8Array>): Promise<string> {
  const kept: string[] = [];
  let remaining: number | undefined;
  for await (const raw of linesOf(log)) {
    const line = stripVTControlCharacters(raw.replace(TIMESTAMP, "")).trimEnd().slice(0, LINE_LENGTH);
    if (remaining !== undefined && (remaining-- === 0 || line.startsWith("Post job cleanup"))) break;
    if (line === "##[endgroup]") continue;
    kept.push(line);
    if (remaining !== undefined) continue;
    if (line.startsWith("##[error]")) remaining = LINES_AFTER;
    else if (kept.length > LINES_BEFORE) kept.shift();
  }
  return kept.join("\n").trim();
}

async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
    unfinished = (lines.pop() ?? "").slice(0, 4 * LINE_LENGTH);
    yield* lines;
  }
  yield unfinished;
}
