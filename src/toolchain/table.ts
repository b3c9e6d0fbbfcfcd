import { posix } from "node:path";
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
  const globs = TOOLCHAINS.flatMap(({ files }) => files[kind] ?? []);
  // A leading `**` is slow, and most globs are only about the file's name.
  const names = globs.filter((glob) => !glob.includes("/"));
  const paths = globs.filter((glob) => glob.includes("/")).map((glob) => `**/${glob}`);
  const [hasName, hasPath] = [picomatch(names, { dot: true }), picomatch(paths, { dot: true })];
  return (path) => hasName(posix.basename(path)) || hasPath(path);
}

/** One expression that matches wherever that pattern of any language does. */
export function anyLanguage(kind: keyof Patterns): RegExp {
  const sources = TOOLCHAINS.flatMap(({ patterns }) => patterns[kind] ?? []).map(({ source }) => source);
  return new RegExp(`(?:${sources.join("|")})`);
}
