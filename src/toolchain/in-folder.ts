import { posix } from "node:path";
import { shellWords } from "../sandbox/programs.ts";
import type { Folder } from "./toolchain.ts";

/** A word for the shell, in quotes only if it needs them. */
export function word(text: string): string {
  return /^[\w@.][\w@./:-]*$/.test(text) ? text : shellWords([text.replace(/^-/, "./-")]);
}

/** A command that starts in one folder and runs `command` in another. */
export function inFolder(from: Folder, to: Folder, command: string): string {
  const [, up = ".", rest = command] = /^cd ([./]+) && (.*)$/s.exec(command) ?? [];
  const path = posix.relative(`/${from.path}`, posix.join("/", to.path, up));
  return path ? `cd ${word(path)} && ${rest}` : rest;
}
