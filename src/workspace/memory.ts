import { isUtf8 } from "node:buffer";
import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { Fault, messageOf } from "../core/fault.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { isMemoryPath } from "./working-files.ts";
import { MEMORY_FOLDER } from "./workspace.ts";

const NOTE_BYTES = 1024 * 1024;
const TOTAL_BYTES = 8 * NOTE_BYTES;
/** Starts a note that is kept as bytes. A subagent's patch for a file that is not UTF-8 must still apply after a resume. */
const RAW = "\0base64,";
const UNREADABLE = ["file-inaccessible", "not-a-file", "path-outside"];

/** Lists the notes in `dir`, but reads them through the tree, which follows no symlink out of the sandbox. */
export async function readNotes(tree: Tree, dir: string): Promise<Record<string, string>> {
  const notes: [string, string][] = [];
  let room = TOTAL_BYTES;
  for (const name of await listNotes(dir, "")) {
    const limit = Math.min(NOTE_BYTES, room);
    // One note that a command has made unreadable must not cost the run its checkpoint.
    const content = await tree.readFile(`${MEMORY_FOLDER}/${name}`, limit + 1).catch((error: unknown) => {
      if (error instanceof Fault && UNREADABLE.includes(error.code)) return notKept("could not be read");
      throw error;
    });
    if (!content) continue;
    const kept = content.length > limit ? notKept("was over the size limit for notes") : content;
    room = Math.max(0, room - kept.length);
    notes.push([name, isUtf8(kept) ? kept.toString() : RAW + kept.toString("base64")]);
  }
  return Object.fromEntries(notes);
}

export async function writeNotes(tree: Tree, notes: Record<string, string>): Promise<void> {
  for (const [name, text] of Object.entries(notes)) {
    const path = posix.join(MEMORY_FOLDER, name);
    try {
      if (!isMemoryPath(path)) throw new Error("the name leads out of the folder");
      await tree.writeFile(path, text.startsWith(RAW) ? Buffer.from(text.slice(RAW.length), "base64") : text);
    } catch (cause) {
      throw new Fault(
        "memory-unwritable",
        `The note ${name} could not be written to ${MEMORY_FOLDER}/: ${messageOf(cause)}`,
        "Check that the disk has room, and that no other file or folder is in the note's way.",
        { cause },
      );
    }
  }
}

function notKept(why: string): Buffer {
  return Buffer.from(`[This note was not kept, because it ${why}.]\n`);
}

async function listNotes(dir: string, folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(join(dir, folder), { withFileTypes: true }).catch(() => [])) {
    const name = posix.join(folder, entry.name);
    if (entry.isFile()) names.push(name);
    else if (entry.isDirectory()) names.push(...(await listNotes(dir, name)));
  }
  return names.sort();
}
