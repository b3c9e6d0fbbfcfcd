import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from "yaml";
import { messageOf } from "../../core/fault.ts";
import { isRecord } from "../../core/json.ts";
import type { Problem } from "../config.ts";
import { FILE_LIMITS } from "../locations.ts";
import { quote } from "./problem.ts";
import type { TextFile } from "./text-file.ts";

export type Path = readonly PropertyKey[];

/** A YAML or JSON file's content, with the line of each key. */
export interface Parsed {
  /** YAML's scalars are all text here, so that `1.10` and `0123` stay as written. Keys without a value are left out. */
  value: unknown;
  /** A problem on the line of that key, or of the nearest one above it that exists. */
  problemAt(path: Path, message: string): Problem;
}

/** Keys whose value is often a CSS id, which YAML takes for a comment. */
const SELECTOR_AS_COMMENT = /^[ -]*(selector|click|hover|into|in|expect): +(#[\w-].*?)\s*$/;

function explain(error: YAMLError, line: string, json: boolean): string {
  const cause = error.message.replace(/[.:]?\s*$/, "");
  if (error.code === "RESOURCE_EXHAUSTION") return "The file nests too deeply. Check the brackets here.";
  if (json) return `This is not valid JSON: ${cause}. Check the quotes, commas and brackets here.`;
  if (error.code === "TAB_AS_INDENT" || /^ *\t/.test(line))
    return "YAML does not allow tabs as indentation. Use spaces.";
  if (error.code === "MULTIPLE_DOCS") return "A second YAML document starts here. Remove the `---` line.";
  return `This is not valid YAML: ${cause}. Check the indentation, and put quotes around a value that holds ": ".`;
}

/** A plain `@login` is reserved in YAML, but it has only one meaning here. */
function isBareMention(error: YAMLError, text: string): boolean {
  return error.code === "BAD_SCALAR_START" && text[error.pos[0]] === "@";
}

/** Finds duplicate keys and bad aliases, which the parser accepts or finds only in quadratic time. */
function structureProblem(document: Document): { offset: number; message: string } | undefined {
  const found: { offset: number; message: string }[] = [];
  const anchors = new Set<string>();
  let aliases = 0;
  visit(document, {
    Value(_, node) {
      if (node.anchor) anchors.add(node.anchor);
      if (!isMap(node)) return;
      const seen = new Set<unknown>();
      for (const key of node.items.map((pair) => pair.key).filter(isScalar)) {
        const message = `${quote(key.source)} is set twice. Keep one of them.`;
        if (seen.has(key.value)) found.push({ offset: key.range?.[0] ?? 0, message });
        seen.add(key.value);
      }
    },
    Alias(_, node) {
      const offset = node.range?.[0] ?? 0;
      if (!anchors.has(node.source)) {
        found.push({ offset, message: `YAML takes ${quote(`*${node.source}`)} for an alias. Put quotes around it.` });
      } else if (++aliases > FILE_LIMITS.aliases) {
        found.push({ offset, message: `A file may use ${FILE_LIMITS.aliases} YAML aliases. Write the values out.` });
      }
    },
  });
  return found[0];
}

function offsetOf(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents;
  let offset = isNode(node) ? node.range?.[0] : undefined;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value).toLowerCase() === String(step).toLowerCase())
      : undefined;
    const mark: unknown = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.key;
    if (!isNode(mark)) break;
    offset = mark.range?.[0];
    node = pair ? pair.value : mark;
  }
  return offset;
}

function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutEmpty);
  if (!isRecord(value)) return value ?? undefined;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutEmpty(item)]));
}

function selectorProblem(file: TextFile, document: Document, lineAt: (offset: number) => number): Problem | undefined {
  const lines = file.text.split("\n");
  let problem: Problem | undefined;
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value) || value.value !== null) return;
      const line = lineAt(key.range?.[0] ?? 0);
      const [, name, selector] = SELECTOR_AS_COMMENT.exec(lines[line - 1] ?? "") ?? [];
      if (name)
        problem ??= { file: file.path, line, message: `# starts a comment. Write ${name}: ${quote(selector)}.` };
    },
  });
  return problem;
}

/** Drops what pasting brings along, a code fence and no-break spaces, and JSON's comments. Lines keep their numbers. */
function tidy(written: string, json: boolean): string {
  const fenced = written.trimStart().startsWith("```");
  const text = (fenced ? written.replace(/^```.*$/gm, "") : written).replace(/^[ \u00a0]+/gm, (indent) =>
    " ".repeat(indent.length),
  );
  return json ? text.replace(/^[ \t]*\/\/.*$/gm, "") : text.replace(/(?<=[:-])\u00a0/g, " ");
}

/** Parses YAML, or JSON by the file's name. It stops at the first syntax error, since later ones follow from it. */
export function parseFile(file: TextFile): Parsed | Problem {
  if (file.refused) return { file: file.path, message: file.refused };
  const json = /\.json$/i.test(file.path);
  const text = tidy(file.text, json);
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  try {
    const dialect = json ? { schema: "json" } : { schema: "failsafe", customTags: ["null" as const], merge: true };
    const document = parseDocument(text, {
      ...dialect,
      lineCounter,
      prettyErrors: false,
      uniqueKeys: false,
      logLevel: "error",
    });
    const error = document.errors.find((candidate) => json || !isBareMention(candidate, text));
    if (error) {
      const line = lineAt(error.pos[0]);
      return { file: file.path, line, message: explain(error, text.split("\n")[line - 1] ?? "", json) };
    }
    const flaw = structureProblem(document);
    if (flaw) return { file: file.path, line: lineAt(flaw.offset), message: flaw.message };
    return (
      selectorProblem(file, document, lineAt) ?? {
        value: withoutEmpty(document.toJS({ maxAliasCount: FILE_LIMITS.aliases * 10 })),
        problemAt(path, message) {
          const offset = offsetOf(document, path);
          return { file: file.path, line: offset === undefined ? 1 : lineAt(offset), message };
        },
      }
    );
  } catch (error) {
    return {
      file: file.path,
      message: `The file nests or repeats too much (${messageOf(error)}). Write the values out.`,
    };
  }
}

export function isProblem(result: object): result is Problem {
  return "file" in result && "message" in result;
}
