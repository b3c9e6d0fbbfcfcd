import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { AgentTask, Tool } from "../agent.ts";
import { defineTool } from "./define.ts";
import { existingFile, treePath } from "./files.ts";
import { findEdit } from "./replace.ts";
import { declaredEncoding, TextFile } from "./text-file.ts";

type Access = AgentTask<unknown>["access"];

const NO_BYTES = Buffer.alloc(0);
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
    async run(input, signal) {
      const path = writablePath(tree, access, input.path);
      const previous = (await tree.stat(path)) && (await existingFile(tree, path));
      const declared = await declaredEncoding(tree, path, signal);
      const file = new TextFile(path, previous ?? NO_BYTES, declared);
      checkNothingHidden(path, file.text, input.content, redact);
      await tree.writeFile(path, (file.binary ? new TextFile(path, NO_BYTES, declared) : file).rewrite(input.content));
      return { content: `${previous ? "Replaced" : "Created"} ${path}.`, path, changed: { written: path } };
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
    async run(input, signal) {
      const path = writablePath(tree, access, input.path);
      const file = new TextFile(path, await existingFile(tree, path), await declaredEncoding(tree, path, signal));
      if (file.binary) throw new Fault("binary-file", `${path} is a binary file.`, "Only text can be edited.");
      const { splices, lines, remark } = findEdit(file, input.old_text, input.new_text, !!input.replace_all);
      await tree.writeFile(path, file.splice(splices));
      const edited = `Edited ${path} at ${lines.length > 1 ? "lines" : "line"} ${lines.join(", ")}.`;
      return { content: [edited, remark, file.warning].filter(Boolean).join("\n"), path, changed: { written: path } };
    },
  });
}
