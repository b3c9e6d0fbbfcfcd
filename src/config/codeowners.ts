import picomatch from "picomatch";
import type { FileSource } from "../core/file-source.ts";
import { readText } from "./parsing/text-file.ts";

/** GitHub uses the first of these that exists. */
const LOCATIONS = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

/** A `.gitignore` pattern, except that brackets are literal and `docs/*` does not reach into folders. */
function matcher(pattern: string): (path: string) => boolean {
  const bare =
    pattern
      .replace(/\\([ #])/g, "$1")
      .replace(/[[\]{}()!+@|]/g, "\\$&")
      .replace(/^\/|\/$/g, "") || "**";
  const glob = /\/./.test(pattern) ? bare : `**/${bare}`;
  const globs = pattern.endsWith("/") ? [`${glob}/**/*`] : pattern.endsWith("/*") ? [glob] : [glob, `${glob}/**`];
  return picomatch(globs, { dot: true });
}

/** The owners of these paths: logins, and teams as `org/slug`. A review cannot be requested by e-mail address. */
export async function codeOwners(source: FileSource, paths: readonly string[]): Promise<string[]> {
  let text: string | undefined;
  for (const location of LOCATIONS) text ??= await readText(source, location);
  const rules = (text ?? "").split("\n").flatMap((line) => {
    const [pattern, ...owners] = line
      .replace(/(^|\s)#.*/, "")
      .trim()
      .split(/(?<!\\)\s+/);
    return pattern ? { matches: matcher(pattern), owners: owners.filter((owner) => owner.startsWith("@")) } : [];
  });
  const owners = paths.flatMap((path) => rules.findLast(({ matches }) => matches(path))?.owners ?? []);
  return [...new Set(owners.map((owner) => owner.slice(1)))];
}
