import picomatch from "picomatch";

/** The glob that matches this path and no other. */
export function literalGlob(path: string): string {
  return path.replace(/[\\()[\]{}*?!+@|]/g, "\\$&");
}

/** True if a glob matches the path, and none that begins with `!` leaves it out. */
export function matchesGlobs(path: string, globs: readonly string[]): boolean {
  // Folders such as `app/(shop)/[...slug]` are common, so brackets are also read as part of a name.
  const matches = (glob: string): boolean =>
    glob !== "" && picomatch.isMatch(path, [glob, glob.replace(/(?<!\\)[()[\]]/g, "\\$&")], { dot: true });
  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const isLeftOut = globs.some((glob) => glob.startsWith("!") && matches(glob.slice(1)));
  return !isLeftOut && (wanted.length > 0 ? wanted.some(matches) : globs.length > 0);
}
