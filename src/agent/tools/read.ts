import { z } from "zod";
import type { Redact } from "../../core/redact.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { Tool, ToolResult } from "../agent.ts";
import { defineTool } from "./define.ts";
import { existingFile, treePath } from "./files.ts";
import { declaredEncoding, TextFile } from "./text-file.ts";

const MAX_LINES = 2000;
const MAX_BYTES = 50_000;
const LONGEST_LINE = 2000;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp|avif)$/i;

/** Hides a private key line by line, so that the numbers stay true and no page of the file shows part of it. */
function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  let inKey = false;
  return lines.map((line) => {
    if (/^\s*-----(BEGIN|END) [A-Z ]*PRIVATE KEY-----\s*$/.test(line)) inKey = line.includes("BEGIN");
    else if (!inKey || !/^\s*[\w+/=]+\s*$/.test(line)) return line;
    return "[redacted]";
  });
}

function page(lines: string[], offset: number, limit: number, redact: Redact): ToolResult {
  if (lines.length === 0) return { content: "The file is empty." };
  if (offset > lines.length) {
    return { content: `Offset ${offset} is past the end: the file has ${lines.length} lines.`, isError: true };
  }
  const shown: string[] = [];
  let bytes = 0;
  // A line is redacted before it is truncated, since half a secret is no longer recognised.
  for (const line of lines.slice(offset - 1, offset - 1 + Math.min(limit, MAX_LINES)).map(redact)) {
    const over = line.length - LONGEST_LINE;
    const text = `${offset + shown.length}\t${over > 0 ? `${line.slice(0, LONGEST_LINE)} [${over} more characters]` : line}`;
    bytes += Buffer.byteLength(text) + 1;
    if (bytes > MAX_BYTES) break;
    shown.push(text);
  }
  const last = offset + shown.length - 1;
  const next = last < lines.length ? ` Go on with offset ${last + 1}.` : "";
  return { content: `${shown.join("\n")}\n[Lines ${offset} to ${last} of ${lines.length}.${next}]` };
}

export function readTool(tree: Tree, redact: Redact): Tool {
  return defineTool({
    name: "read",
    description: `Reads a file as numbered lines, at most ${MAX_LINES} or 50 KB at a time. Shows an image as an image.`,
    schema: z.object({
      path: z.string(),
      offset: z.int().min(0).optional().describe("The first line, from 1"),
      limit: z.int().min(1).optional().describe("How many lines"),
    }),
    ordered: false,
    async run(input, signal): Promise<ToolResult> {
      const path = treePath(tree, input.path);
      const bytes = await existingFile(tree, path);
      const file = new TextFile(path, bytes, await declaredEncoding(tree, path, signal));
      if (IMAGE_NAME.test(path) && (file.binary || file.warning)) return { content: [{ type: "image", bytes }], path };
      if (file.binary) return { content: `${path} is a binary file of ${bytes.length} bytes.`, path };
      const { content, isError } = page(linesOf(file.text), input.offset || 1, input.limit ?? MAX_LINES, redact);
      return { content: file.warning ? `${content}\n[${file.warning}]` : content, isError, path };
    },
  });
}
