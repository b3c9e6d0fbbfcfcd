import type { SgNode } from "@ast-grep/napi";
import { endLineOf, fieldOf, kindOf, type Language, lineOf, syntaxTree, walk } from "./tree.ts";

const FUNCTION =
  /^(arrow_function|func_literal|(generator_)?function(_declaration|_definition|_expression)?|method_(declaration|definition))$/;

/** The condition keeps a compiler from calling the rest of the function unreachable. */
const THROW = 'if (Date.now()) throw new Error("tripwire");';

type Insertion = [index: number, text: string];

function functionsIn(root: SgNode): SgNode[] {
  return [...walk(root)].filter((node) => node.isNamed() && FUNCTION.test(kindOf(node)) && fieldOf(node, "body"));
}

/** Zero for a file of a language that is not known. */
export async function countFunctions(path: string, source: string): Promise<number> {
  const tree = await syntaxTree(path, source);
  return tree ? functionsIn(tree.root).length : 0;
}

/**
 * The source with a throw at the start of each function that holds one of those lines, and all its own text kept. A
 * check that still passes on it calls none of them. Undefined when no function holds such a line.
 */
export async function withTripwires(
  path: string,
  source: string,
  lines: ReadonlySet<number>,
): Promise<string | undefined> {
  const tree = await syntaxTree(path, source);
  if (!tree) return undefined;
  const functions = functionsIn(tree.root);
  const spans = functions.map((node) => ({ node, from: lineOf(node), to: endLineOf(node) }));
  const changed = new Set<SgNode>();
  for (const line of lines) {
    // A line belongs to the innermost function around it, and to each function that begins on it.
    const around = spans.findLast(({ from, to }) => from < line && line <= to);
    for (const { node } of spans.filter((span) => span === around || span.from === line)) changed.add(node);
  }
  const insertions = [...changed].flatMap((node) => tripwireFor(node, source, tree.language));
  if (insertions.length === 0) return undefined;
  return insertions
    .toSorted(([a], [b]) => b - a)
    .reduce((text, [index, inserted]) => text.slice(0, index) + inserted + text.slice(index), source);
}

function tripwireFor(node: SgNode, source: string, language: Language): Insertion[] {
  const body = fieldOf(node, "body");
  if (!body) return [];
  const { start, end } = body.range();
  if (language === "go") return [[start.index + 1, 'panic("tripwire");']];
  if (language === "python") {
    const before = source.slice(source.lastIndexOf("\n", start.index) + 1, start.index);
    return [[start.index, `raise RuntimeError("tripwire")${before.trim() ? "; " : `\n${before}`}`]];
  }
  if (kindOf(body) === "statement_block") return [[start.index + 1, THROW]];
  return [
    [start.index, `{ ${THROW} return (`],
    [end.index, "); }"],
  ];
}
