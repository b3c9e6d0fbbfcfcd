import type { SgNode } from "@ast-grep/napi";
import type { ParserPlugin } from "@babel/parser";
import { messageOf } from "../../core/fault.ts";
import { matcher } from "../files.ts";
import { endLineOf, kindOf, languageOf, lineOf, partsOf, syntaxTree, walk } from "./tree.ts";

export interface SyntaxProblem {
  line: number;
  message: string;
}

/** Their readers allow comments and trailing commas. */
const isLooseJson = matcher(
  "**/{tsconfig,jsconfig}*.json",
  "**/{.vscode,.devcontainer,.zed,tsconfig,tsconfigs,typescript-config}/**",
  "**/*.{tsconfig,jsonc}.json",
  "**/.*rc.json",
  "**/{.devcontainer,.markdownlint,api-extractor,appsettings*,bun,cspell,deno,devcontainer,language-configuration}.json",
  "**/{angular,launchSettings,nx,project,renovate,rush,tsdoc,tslint,turbo,typedoc,wrangler}.json",
);

/** These depend on a build's settings, or on declarations in other files. */
const TOLERATED =
  /^(ModuleExportUndefined|ImportAttributesUseAssert|DecoratorExportClass|UnsupportedParameterDecorator)$/;

/**
 * Babel's parser and not ast-grep's, whose grammar rejects some valid TypeScript and accepts a name that is declared
 * twice or an `await` outside an async function.
 */
async function scriptError(path: string, source: string): Promise<SyntaxProblem | undefined> {
  const { parse } = await import("@babel/parser");
  const plugins: ParserPlugin[] = [
    "decorators",
    "decoratorAutoAccessors",
    "deferredImportEvaluation",
    "sourcePhaseImports",
  ];
  if (/\.[cm]?tsx?$/.test(path)) plugins.push(["typescript", { dts: /\.d\.([^/]+\.)?[cm]?ts$/.test(path) }]);
  else if (/@(no)?flow\b/.test(source)) plugins.push("flow");
  if (!/\.[cm]?ts$/.test(path)) plugins.push("jsx");
  const errorWith = (chosen: ParserPlugin[], sourceType: "module" | "commonjs"): SyntaxProblem | undefined => {
    try {
      const { errors } = parse(source, { sourceType, plugins: chosen, errorRecovery: true });
      const error = errors?.find(({ reasonCode }) => !TOLERATED.test(reasonCode));
      if (error) throw error;
      return undefined;
    } catch (error) {
      const line = (error as { loc?: { line: number } }).loc?.line;
      // Without a position it is the parser that failed, for example on very deep nesting.
      return line === undefined ? undefined : { line, message: messageOf(error).replace(/ \(\d+:\d+\)$/, "") };
    }
  };
  const legacy = plugins.map((plugin) => (plugin === "decorators" ? "decorators-legacy" : plugin));
  const asModule = errorWith(plugins, "module");
  return asModule && errorWith(legacy, "module") && errorWith(legacy, "commonjs") && asModule;
}

/** Python's grammar in ast-grep accepts a block that is missing, or whose statements do not line up. */
function indentationError(node: SgNode, lines: string[]): SyntaxProblem | undefined {
  if (kindOf(node) !== "block" && kindOf(node) !== "module") return undefined;
  const statements = partsOf(node).filter((part) => kindOf(part) !== "line_continuation");
  if (kindOf(node) === "block" && statements.length === 0)
    return { line: endLineOf(node), message: "Expected an indented block" };
  const indentOf = (part: SgNode): string =>
    lines[lineOf(part) - 1]?.slice(0, part.range().start.column).replace(/^[\f\uFEFF]/, "") ?? "";
  const [first, ...rest] = statements.filter((part) => /^[ \t]*$/.test(indentOf(part)));
  const expected = kindOf(node) === "module" || !first ? "" : indentOf(first);
  const stray = [first, ...rest].find((part) => part && indentOf(part) !== expected);
  return stray && { line: lineOf(stray), message: "Unexpected indentation" };
}

/** Blanks out what is newer than the grammars: Go's `new(value)`, and the defaults of Python's type parameters. */
function withoutNewSyntax(path: string, source: string): string {
  if (path.endsWith(".go")) return source.replace(/\bnew\((?!\[|\*|(?:map|chan|func|struct|interface)\b)/g, "New(");
  const parameters = /^([ \t]*(?:(?:async )?def|class|type) \w+)\[(?:[^[\]]|\[(?:[^[\]]|\[[^[\]]*\])*\])*\]/gm;
  return source.replace(parameters, (whole, head) => `${head}[T${whole.replace(/[^\n]/g, "")}]`);
}

async function grammarError(path: string, source: string): Promise<SyntaxProblem | undefined> {
  const tree = await syntaxTree(path, source.endsWith("\n") ? source : `${source}\n`);
  if (!tree) return undefined;
  const lines = source.split("\n");
  for (const node of walk(tree.root)) {
    const kind = kindOf(node);
    if (kind === "ERROR")
      return { line: lineOf(node), message: `Unexpected ${JSON.stringify(node.text().split("\n")[0]?.slice(0, 40))}` };
    const problem = tree.language === "python" ? indentationError(node, lines) : undefined;
    if (problem) return problem;
    // The parser replaces a missing token with an empty one.
    const isMissing = node.isLeaf() && node.text() === "" && !/^(module|\w+_content)$/.test(kind);
    if (isMissing) return { line: lineOf(node), message: `Missing ${JSON.stringify(kind)}` };
  }
  return undefined;
}

function jsonError(source: string): SyntaxProblem | undefined {
  try {
    JSON.parse(source);
    return undefined;
  } catch (error) {
    const message = messageOf(error);
    const position = /at position (\d+)/.exec(message)?.[1];
    const excerpt = /^Unexpected token .*?, (?:\.\.\.)?"(.*)"(?:\.\.\.)? is not/s.exec(message)?.[1] ?? "";
    // V8 gives either a position or the ten characters on each side of it.
    const around = excerpt ? source.indexOf(excerpt) + Math.floor(excerpt.length / 2) : source.trimEnd().length;
    const line = source.slice(0, position ? Number(position) : around).split("\n").length;
    return { line, message: message.replace(/ in JSON at position.*|, (\.\.\.)?".*/s, "") };
  }
}

async function yamlError(source: string): Promise<SyntaxProblem | undefined> {
  // A template, as in a Helm chart, is YAML only once it is filled in.
  if (/(?<!\$)\{\{|\{%|<%/.test(source)) return undefined;
  const { parseAllDocuments } = await import("yaml");
  const [error] = parseAllDocuments(source, { uniqueKeys: false }).flatMap((document) => document.errors);
  return error && { line: error.linePos?.[0].line ?? 1, message: error.message.replace(/ at line \d+.*/s, "") };
}

/** The first syntax error of a JavaScript, TypeScript, Python, Go, JSON or YAML file. Other files have none. */
export async function syntaxError(path: string, source: string): Promise<SyntaxProblem | undefined> {
  const text = source.replace(/^\uFEFF/, "");
  if (path.endsWith(".json")) return isLooseJson(path) ? undefined : jsonError(text);
  if (/\.ya?ml$/.test(path)) return yamlError(text);
  if (!languageOf(path)) return undefined;
  return languageOf(path) === "javascript" ? scriptError(path, text) : grammarError(path, withoutNewSyntax(path, text));
}
