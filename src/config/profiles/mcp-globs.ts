import { matchesPieces } from "../../core/wildcard.ts";

/** Whether a glob covers a tool's name, or all that another glob does. Only `*` is special: names hold any character. */
export function covers(glob: string, name: string): boolean {
  return matchesPieces(name, glob.split("*"));
}

export function allToolsOf(server: string): string {
  return `mcp__${server}__*`;
}

/** Whether any of these globs is about that server. */
export function namesServer(globs: readonly string[], server: string): boolean {
  return globs.some(
    (glob) => glob.startsWith(`mcp__${server}__`) || covers(glob.split("__", 2).join("__"), `mcp__${server}`),
  );
}

/** Whether a profile may use any of a server's tools. If not, the server is not started. */
export function reachesServer({ allow, deny }: { allow: string[]; deny: string[] }, server: string): boolean {
  return namesServer(allow, server) && !deny.some((glob) => covers(glob, allToolsOf(server)));
}
