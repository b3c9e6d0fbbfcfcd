import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { Fault, messageOf } from "../core/fault.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { isMemoryPath } from "./never-committed.ts";
import { MEMORY_FOLDER } from "./workspace.ts";

const NOTE_BYTES = 1024 * 1024;
const TOTAL_BYTES = 8 * NOTE_BYTES;

/** Only names are taken from `dir`. Contents come through the tree, which no symlink can lead out of. */
export async function readNotes(tree: Tree, dir: string): Promise<Record<string, string>> {
  const notes: [string, string][] = [];
  let room = TOTAL_BYTES;
  for (const name of await listNotes(dir, "")) {
    const path = `${MEMORY_FOLDER}/${name}`;
    const size = (await tree.stat(path))?.size ?? 0;
    if (size > Math.min(NOTE_BYTES, room)) {
      notes.push([name, `[This note was not kept: at ${size} bytes it was over the limit for notes.]\n`]);
      continue;
    }
    const content = await tree.readFile(path, NOTE_BYTES);
    room -= size;
    if (content) notes.push([name, content.toString()]);
  }
  return Object.fromEntries(notes);
}

export async function writeNotes(tree: Tree, notes: Record<string, string>): Promise<void> {
  for (const [name, text] of Object.entries(notes)) {
    const path = posix.join(MEMORY_FOLDER, name);
    try {
      if (!isMemoryPath(path)) throw new Error("the name leads out of the folder");
      await tree.writeFile(path, text);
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

async function listNotes(dir: string, folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(join(dir, folder), { withFileTypes: true })) {
    const name = posix.join(folder, entry.name);
    if (entry.isFile()) names.push(name);
    else if (entry.isDirectory()) names.push(...(await listNotes(dir, name)));
  }
  return names.sort();
}
