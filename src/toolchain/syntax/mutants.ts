import type { SgNode } from "@ast-grep/napi";
import { syntaxError } from "./parse.ts";
import { endLineOf, fieldOf, kindOf, type Language, lineOf, partsOf, syntaxTree, walk } from "./tree.ts";

export interface Mutant {
  file: string;
  line: number;
  original: string;
  replacement: string;
  /** The whole mutated file. */
  content: string;
}

/** Each is a copy of the file and is parsed, and a run tries only a few. */
const MOST_MUTANTS = 30;

/** From the most telling to the least. */
const RANKS = ["comparison", "logic", "arithmetic", "condition", "boolean", "return", "number", "call"] as const;

interface Edit {
  node: SgNode;
  replacement: string;
  rank: (typeof RANKS)[number];
}

/**
 * A comparison is turned round and not shifted by one. `a > b ? a : b` is the same with `>=`, and no test could catch
 * such a mutant.
 */
const OPERATORS: [Edit["rank"], Record<string, string>][] = [
  ["comparison", { "<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "===": "!==", "!==": "===" }],
  ["comparison", { is: "is not", "is not": "is", "not in": "in" }],
  ["logic", { "&&": "||", "||": "&&", "??": "&&", and: "or", or: "and" }],
  ["arithmetic", { "+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "*", "**": "*" }],
  ["arithmetic", { "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=" }],
];
const OPERATION =
  /^(binary_expression|(binary|boolean|comparison)_operator|augmented_assignment(_expression)?|assignment_statement)$/;
const OPPOSITES: Record<string, string> = { true: "false", false: "true", True: "False", False: "True" };

/** Code that is not run, or that no test should be asked to pin down. */
const NOT_RUN =
  /^(comment|(future_)?import_\w*(statement|declaration)|package_clause|type|type_(annotation|arguments|parameters|declaration|alias_declaration|alias_statement)|\w+_type|(interface|ambient)_declaration|\w+_signature)$/;
const LOGGING =
  /^(?:[\w.]+\.)?_?(?:console|log|logger|logging|slog|warnings|LOG|LOGGER)\.\w+$|^(?:print|println|debug|fmt\.F?[pP]rint\w*)$/;
const MAIN_GUARD = /^\(?(__name__ ==|require\.main ===|(typing\.)?TYPE_CHECKING$)/;

const isCall = (node: SgNode | undefined): boolean => /^call(_expression)?$/.test(kindOf(node));
const isText = (node: SgNode): boolean =>
  /string/.test(kindOf(node)) || (OPERATION.test(kindOf(node)) && partsOf(node).some(isText));

function isArid(node: SgNode): boolean {
  const inner = kindOf(node) === "expression_statement" ? partsOf(node)[0] : node;
  if (isCall(inner)) return LOGGING.test(fieldOf(inner, "function")?.text() ?? "");
  if (kindOf(node) === "if_statement") return MAIN_GUARD.test(fieldOf(node, "condition")?.text() ?? "");
  return NOT_RUN.test(kindOf(node));
}

function operatorEdits(node: SgNode): Edit[] {
  const operator = node.children().find((child) => !child.isNamed());
  const text = operator?.text() ?? "";
  const [rank, table] = OPERATORS.find(([, swaps]) => Object.hasOwn(swaps, text)) ?? [];
  // Subtracting text does not compile, or fails in any test that comes by.
  if (!operator || !rank || !table || (rank === "arithmetic" && isText(node))) return [];
  return [{ node: operator, replacement: table[text] ?? "", rank }];
}

/** Another value of the same type. In Go the old one stays in use, since an unused variable does not compile. */
function otherValue(value: SgNode, language: Language): string | undefined {
  const text = value.text();
  if (
    /^(null|undefined|None|nil)$/.test(text) ||
    (/^(number|integer|float|\w+_literal)$/.test(kindOf(value)) && /^\d/.test(text))
  )
    return undefined;
  if (language !== "go") return language === "python" ? "None" : "null";
  const owner = value
    .ancestors()
    .find((ancestor) => /^(func_literal|(function|method)_declaration)$/.test(kindOf(ancestor)));
  const result = fieldOf(owner, "result");
  const type = (kindOf(result) === "parameter_list" ? fieldOf(partsOf(result)[0], "type") : result)?.text() ?? "";
  const isOneOfSeveral =
    partsOf(result).length > 1 &&
    kindOf(result) === "parameter_list" &&
    partsOf(value.parent() ?? undefined).length === 1;
  if (!type || isOneOfSeveral) return undefined;
  if (type === "bool") return `!(${text})`;
  if (type === "string") return `(${text})[:0]`;
  return /^(u?int|float)\d*$/.test(type) ? `(${text}) + 1` : `[]${type}{${text}, *new(${type})}[1]`;
}

function returnedBy(node: SgNode, language: Language): SgNode | undefined {
  const body = /^(arrow_function|lambda)$/.test(kindOf(node)) ? fieldOf(node, "body") : undefined;
  if (body) return kindOf(body) === "statement_block" || isArid(body) ? undefined : body;
  const [value] = kindOf(node) === "return_statement" ? partsOf(node) : [];
  return language === "go" ? partsOf(value)[0] : value;
}

function conditionOf(node: SgNode): SgNode | undefined {
  if (kindOf(node) === "conditional_expression") return partsOf(node)[1];
  if (!/^(if_statement|elif_clause|ternary_expression)$/.test(kindOf(node))) return undefined;
  const condition = fieldOf(node, "condition");
  return kindOf(condition) === "parenthesized_expression" ? partsOf(condition)[0] : condition;
}

function editsOf(node: SgNode, language: Language): Edit[] {
  const kind = kindOf(node);
  if (OPERATION.test(kind)) return operatorEdits(node);
  if (node.isNamed() && (kind === "true" || kind === "false"))
    return [{ node, replacement: OPPOSITES[node.text()] ?? "", rank: "boolean" }];
  if (/^(number|integer|float|int_literal|float_literal)$/.test(kind) && /^\d{1,15}(\.\d+)?$/.test(node.text())) {
    return [{ node, replacement: node.text().replace(/^\d+/, (whole) => String(Number(whole) + 1)), rank: "number" }];
  }
  const condition = conditionOf(node);
  if (condition)
    return [
      {
        node: condition,
        replacement: `${language === "python" ? "not " : "!"}(${condition.text()})`,
        rank: "condition",
      },
    ];
  const value = returnedBy(node, language);
  const other = value && otherValue(value, language);
  if (value && other) return [{ node: value, replacement: other, rank: "return" }];
  const isInFunction = (): boolean => node.ancestors().some((ancestor) => /func|method/.test(kindOf(ancestor)));
  const [effect] = kind === "expression_statement" ? partsOf(node) : [];
  if (!effect || !/^(call|await|assignment)/.test(kindOf(effect)) || /^super\b/.test(effect.text()) || !isInFunction())
    return [];
  const removed = { javascript: "void 0", python: "pass", go: `if false { ${effect.text()} }` };
  return [{ node: effect, replacement: removed[language], rank: "call" }];
}

/** Small faults on the given 1-based lines: at most one a line, the most telling first. Each one parses. */
export async function mutantsOf(path: string, source: string, lines: ReadonlySet<number>): Promise<Mutant[]> {
  const tree = await syntaxTree(path, source);
  if (!tree) return [];
  const wanted = [...lines];
  const isElsewhere = (node: SgNode): boolean => {
    const [from, to] = [lineOf(node), endLineOf(node)];
    return from === to ? !lines.has(from) : !wanted.some((line) => line >= from && line <= to);
  };
  const edits = [...walk(tree.root, (node) => isElsewhere(node) || isArid(node))]
    .flatMap((node) => editsOf(node, tree.language))
    .filter(({ node }) => lines.has(lineOf(node)))
    .sort((a, b) => RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank));
  const mutants = new Map<number, Mutant>();
  for (const { node, replacement } of edits) {
    if (mutants.size >= MOST_MUTANTS) break;
    const line = lineOf(node);
    if (mutants.has(line)) continue;
    const { start, end } = node.range();
    const content = source.slice(0, start.index) + replacement + source.slice(end.index);
    if (!(await syntaxError(path, content)))
      mutants.set(line, { file: path, line, original: node.text(), replacement, content });
  }
  return [...mutants.values()];
}

const STATEMENT = /_statement$|^(lexical|variable|short_var)_declaration$/;
const NOT_A_STEP = /^(empty|pass|global|nonlocal|labeled)_statement$/;

/** The lines on which executable code begins, apart from imports and declarations. Undefined for other languages. */
export async function statementLines(path: string, source: string): Promise<Set<number> | undefined> {
  const tree = await syntaxTree(path, source);
  if (!tree) return undefined;
  const lines = new Set<number>();
  for (const node of walk(tree.root, (node) => NOT_RUN.test(kindOf(node)))) {
    const kind = kindOf(node);
    const body = kind === "arrow_function" ? fieldOf(node, "body") : undefined;
    if (body && kindOf(body) !== "statement_block") lines.add(lineOf(body));
    if (!STATEMENT.test(kind) || NOT_A_STEP.test(kind)) continue;
    const isDocstring = kind === "expression_statement" && kindOf(partsOf(node)[0]) === "string";
    if (!isDocstring && (kind !== "export_statement" || fieldOf(node, "value"))) lines.add(lineOf(node));
  }
  return lines;
}
