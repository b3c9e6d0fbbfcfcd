import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { AgentTask, Tool } from "../agent.ts";
import { defineTool } from "./define.ts";
import { type Encoding, encodingOf, existingFile, treePath } from "./files.ts";
import { replaceText } from "./replace.ts";

type Access = AgentTask<unknown>["access"];

const NOTES = ".agent-memory/";

function writablePath(tree: Tree, access: Access, given: string): string {
  const path = treePath(tree, given);
  if (access === "read" && !path.startsWith(NOTES)) {
    throw new Fault("read-only", `You may not change ${path}.`, `You can write only notes, under ${NOTES}.`);
  }
  return path;
}

function scope(access: Access): string {
  return access === "read" ? ` Only under ${NOTES}.` : "";
}

function fitsIn(text: string, encoding: Encoding): boolean {
  return encoding !== "latin1" || Buffer.from(text, encoding).toString(encoding) === text;
}

/** A model sees neither line endings nor a byte-order mark, so a file that it rewrites keeps those it had. */
function inFormOf(previous: Buffer, content: string): Buffer {
  const encoding = encodingOf(previous);
  if (!encoding) return Buffer.from(content);
  const old = previous.toString(encoding);
  const crlf = old.includes("\r\n") && !/(?<!\r)\n/.test(old);
  const mark = old.startsWith("\uFEFF") && !content.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = mark + (crlf ? content.replace(/\r?\n/g, "\r\n") : content);
  return Buffer.from(text, fitsIn(text, encoding) ? encoding : "utf8");
}

/** The agent saw the file with its secrets hidden, so writing it back would put the placeholder in their place. */
function checkNothingHidden(path: string, previous: string, content: string, redact: Redact): void {
  const placeholders = (text: string): number => text.split("[redacted]").length;
  if (placeholders(content) > placeholders(previous) && redact(previous) !== previous) {
    const message = `${path} holds a value that was hidden from you, and would lose it.`;
    throw new Fault("write-redacted", message, "Use edit on the other parts of the file.");
  }
}

export function writeTool(tree: Tree, access: Access, redact: Redact): Tool {
  return defineTool({
    name: "write",
    description: `Creates a file, with its folders, or replaces a whole file.${scope(access)}`,
    schema: z.object({ path: z.string(), content: z.string() }),
    ordered: true,
    async run(input) {
      const path = writablePath(tree, access, input.path);
      const previous = (await tree.stat(path)) && (await existingFile(tree, path));
      if (previous) checkNothingHidden(path, previous.toString(), input.content, redact);
      await tree.writeFile(path, previous ? inFormOf(previous, input.content) : input.content);
      return { content: `${previous ? "Replaced" : "Created"} ${path}.`, path };
    },
  });
}

export function editTool(tree: Tree, access: Access): Tool {
  return defineTool({
    name: "edit",
    description: `Replaces a piece of text in a file. old_text must occur exactly once, unless replace_all is set.${scope(access)}`,
    schema: z.object({
      path: z.string(),
      old_text: z.string().min(1),
      new_text: z.string(),
      replace_all: z.boolean().optional(),
    }),
    ordered: true,
    async run(input) {
      const path = writablePath(tree, access, input.path);
      const bytes = await existingFile(tree, path);
      const encoding = encodingOf(bytes);
      if (!encoding) throw new Fault("binary-file", `${path} is a binary file.`, "Only text can be edited.");
      if (!fitsIn(input.new_text, encoding)) {
        const message = `${path} is in Latin-1, which lacks a character of new_text.`;
        throw new Fault("edit-encoding", message, "Write that character as an escape.");
      }
      const { text, lines } = replaceText(
        bytes.toString(encoding),
        input.old_text,
        input.new_text,
        !!input.replace_all,
      );
      await tree.writeFile(path, Buffer.from(text, encoding));
      return { content: `Edited ${path} at ${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}.`, path };
    },
  });
}
