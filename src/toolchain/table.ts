import picomatch from "picomatch";
import { DATABASES } from "./databases.ts";
import { go } from "./languages/go.ts";
import { node } from "./languages/node/node.ts";
import { other } from "./languages/other.ts";
import { php } from "./languages/php.ts";
import { python } from "./languages/python.ts";
import { ruby } from "./languages/ruby.ts";
import type { FileKinds, Patterns, Tool, Toolchain } from "./toolchain.ts";

/** To add a language, write its file in `languages/` and list it here. */
export const TOOLCHAINS: readonly Toolchain[] = [node, python, go, ruby, php, other];

/** Every tool that can be supplied. */
export const TOOLS: readonly Tool[] = [
  ...TOOLCHAINS.flatMap(({ tools = [] }) => tools),
  ...Object.values(DATABASES).map(({ tool }) => tool),
];

/** Matches the paths of that kind of file, in any language. */
export function fileMatcher(kind: keyof FileKinds): (path: string) => boolean {
  const globs = TOOLCHAINS.flatMap(({ files }) => files[kind] ?? []).map((glob) => `**/${glob}`);
  const matches = picomatch(globs, { dot: true });
  return (path) => matches(path);
}

/** One expression that matches wherever that pattern of any language does. */
export function anyLanguage(kind: keyof Patterns): RegExp {
  const sources = TOOLCHAINS.flatMap(({ patterns }) => patterns[kind] ?? []).map(({ source }) => source);
  return new RegExp(`(?:${sources.join("|")})`);
}
