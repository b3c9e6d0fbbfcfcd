import { isRecord } from "../../core/json.ts";
import type { Problem } from "../config.ts";
import { isProblem, type Parsed, parseFile } from "../parsing/document.ts";
import { foldName } from "../parsing/problem.ts";
import type { TextFile } from "../parsing/text-file.ts";

/** Keys that end a description which runs over unindented lines. Other tools' keys are among them. */
const KEYS = new Set(
  `name description model effort tools allowedtools disallowedtools mcpservers writes prompt systemprompt
   color hooks skills permissionmode maxturns memory background isolation
   globs alwaysapply applyto excludeagent paths inclusion filematchpattern license compatibility metadata`.split(/\s+/),
);
const PROSE_KEYS = new Set(["name", "description"]);

interface Entry {
  key: string;
  line: number;
  lines: string[];
}

function splitEntries(yaml: string): Entry[] {
  const entries: Entry[] = [];
  for (const [index, line] of yaml.split("\n").entries()) {
    const key = /^([\w-]+)\s*:/.exec(line)?.[1];
    const current = entries.at(-1);
    const inDescription = current !== undefined && foldName(current.key) === "description";
    const starts = key && (!inDescription || (KEYS.has(foldName(key)) && !entries.some((entry) => entry.key === key)));
    if (starts) entries.push({ key, line: index + 1, lines: [line] });
    else current?.lines.push(line);
  }
  return entries;
}

function readEntry(path: string, { key, lines }: Entry): unknown {
  const parsed = parseFile({ path, text: lines.join("\n").replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length)) });
  if (!isProblem(parsed) && isRecord(parsed.value) && Object.keys(parsed.value).length <= 1) {
    const value = parsed.value[key];
    if (!PROSE_KEYS.has(foldName(key)) || typeof value === "string") return value;
  }
  const written = lines.join("\n");
  return written
    .slice(written.indexOf(":") + 1)
    .replace(/^\s*[|>][+-]?\n/, "")
    .trim();
}

/** Each key is read by itself, as YAML if it is YAML and else as text, since most profiles' front matter is not. */
function parseLoosely(path: string, yaml: string): Parsed {
  const entries = splitEntries(yaml);
  const values = entries.map((entry) => [entry.key, readEntry(path, entry)]).filter(([, value]) => value !== undefined);
  return {
    // If a key is set twice, the first value counts.
    value: Object.fromEntries(values.reverse()),
    problemAt: ([key], message) => ({
      file: path,
      line: entries.find((entry) => entry.key === key)?.line ?? 1,
      message,
    }),
  };
}

export function hasFrontMatter(text: string): boolean {
  return /^\s*---[ \t]*\n/.test(text);
}

/** Splits a Markdown profile into its keys and its body. */
export function parseFrontMatter(file: TextFile): { parsed: Parsed; body: string } | Problem {
  if (file.refused) return { file: file.path, message: file.refused };
  if (!hasFrontMatter(file.text)) {
    return {
      file: file.path,
      line: 1,
      message: "It has no front matter. Start it with `name` and `description` between two `---` lines.",
    };
  }
  const lines = file.text.split("\n");
  const start = lines.findIndex((line) => line.trim() === "---");
  const end = lines.findIndex((line, index) => index > start && line.trimEnd() === "---");
  if (end < 0)
    return { file: file.path, line: start + 1, message: "The front matter never ends. Close it with a `---` line." };
  const yaml = lines
    .slice(0, end)
    .fill("", 0, start + 1)
    .join("\n");
  const strict = parseFile({ path: file.path, text: yaml });
  const usable = !isProblem(strict) && isRecord(strict.value) && typeof (strict.value.description ?? "") === "string";
  return {
    parsed: usable ? strict : parseLoosely(file.path, yaml),
    body: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
  };
}
