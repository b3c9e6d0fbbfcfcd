import { constants, existsSync } from "node:fs";
import { access, readFile, realpath } from "node:fs/promises";
import { dirname } from "node:path";
import { Fault, messageOf } from "../../core/fault.ts";
import { replaceFile } from "../../store/folder/file.ts";

function unwritable(path: string, cause: unknown): Fault {
  const remedy = "Let this user write to that folder, and check that its disk has room.";
  return new Fault("env-file", `${path} cannot be written: ${messageOf(cause)}`, remedy, { cause });
}

/** Resolves a symbolic link, so that saving replaces its target and keeps the link. */
async function targetOf(path: string): Promise<string> {
  return existsSync(path) ? realpath(path) : path;
}

/** Reads the file as Latin-1, so that its content is written back byte for byte. */
async function contentOf(target: string): Promise<string> {
  return existsSync(target) ? readFile(target, "latin1") : "";
}

/** GitHub hands out an App's key only once, so check that it can be saved before the App is registered. */
export async function assertSavable(path: string): Promise<void> {
  try {
    const target = await targetOf(path);
    await contentOf(target);
    await access(dirname(target), constants.W_OK);
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

/** Sets one-line values in a `.env` file, keeps the rest of it, and leaves it readable by its owner alone. */
export async function saveVariables(path: string, variables: Readonly<Record<string, string>>): Promise<void> {
  const target = await targetOf(path);
  try {
    const replaced = new RegExp(
      `^[ \\t]*(export[ \\t]+)?(${Object.keys(variables).join("|")})[ \\t]*=.*\\r?\\n?`,
      "gm",
    );
    const kept = (await contentOf(target)).replace(/^\xEF\xBB\xBF/, "").replace(replaced, "");
    const lines = Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}\n`);
    const text = `${kept}${kept === "" || kept.endsWith("\n") ? "" : "\n"}${lines.join("")}`;
    await replaceFile(target, Buffer.from(text, "latin1"));
  } catch (cause) {
    throw unwritable(path, cause);
  }
}

/** `docker run` and `kubectl` take quotes for part of the value, so there are none unless it needs them. */
function quoted(value: string): string {
  return /[\s#"`]/.test(value) ? `'${value}'` : value;
}
