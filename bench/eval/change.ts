import { readFileSync } from "node:fs";
import { join } from "node:path";

export type Edit = [path: string, old: string, now: string];

/** Calls the changed app's API. */
export type Call = (method: string, path: string, body?: unknown) => Promise<{ status: number; body: unknown }>;

export interface Change {
  name: string;
  /** What its author says it does. It is all that the swarm is told. */
  description: string;
  edits: Edit[];
  /** The one planted bug, and the code, after the edits, at which a finding about it may point. */
  bug?: { problem: string; at: [path: string, code: string][] };
  /** Whether the app does what the description says. It checks the label, and the swarm never sees it. */
  works?(call: Call): Promise<boolean>;
}

export interface Site {
  file: string;
  line: number;
  endLine: number;
}

function onlyPlaceOf(code: string, text: string, where: string): number {
  const at = text.indexOf(code);
  if (at < 0 || text.includes(code, at + 1)) throw new Error(`${where} must hold this exactly once: ${code}`);
  return at;
}

/** The files that a change edits, as they are afterwards, and the lines of its bug. */
export function applyChange(app: string, { name, edits, bug }: Change): { files: Map<string, string>; sites: Site[] } {
  const files = new Map<string, string>();
  const read = (path: string): string => files.get(path) ?? readFileSync(join(app, path), "utf8");
  for (const [path, old, now] of edits) {
    const text = read(path);
    const at = onlyPlaceOf(old, text, `${name}: ${path}`);
    files.set(path, text.slice(0, at) + now + text.slice(at + old.length));
  }
  const sites = (bug?.at ?? []).map(([file, code]) => {
    const text = read(file);
    const line = text.slice(0, onlyPlaceOf(code, text, `${name}: ${file}`)).split("\n").length;
    return { file, line, endLine: line + code.split("\n").length - 1 };
  });
  return { files, sites };
}
