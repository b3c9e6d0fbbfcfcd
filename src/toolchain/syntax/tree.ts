import { extname } from "node:path";
import type { SgNode } from "@ast-grep/napi";
import { onlyOnce } from "../../core/only-once.ts";

export type Language = "javascript" | "python" | "go";

/** The grammar for TSX also reads plain JavaScript with types in it, but not TypeScript's `<Type>value`. */
const GRAMMARS: [extensions: RegExp, language: Language, grammar: string][] = [
  [/^\.([cm]?js|jsx|tsx)$/, "javascript", "Tsx"],
  [/^\.[cm]?ts$/, "javascript", "TypeScript"],
  [/^\.py$/, "python", "python"],
  [/^\.go$/, "go", "go"],
];

const astGrep = onlyOnce(async () => {
  const [napi, python, go] = await Promise.all([
    import("@ast-grep/napi"),
    import("@ast-grep/lang-python"),
    import("@ast-grep/lang-go"),
  ]);
  napi.registerDynamicLanguage({ python: python.default, go: go.default });
  return napi;
});

const entryOf = (path: string): (typeof GRAMMARS)[number] | undefined =>
  GRAMMARS.find(([extensions]) => extensions.test(extname(path)));

export function languageOf(path: string): Language | undefined {
  return entryOf(path)?.[1];
}

/** Undefined for a file of another language. */
export async function syntaxTree(
  path: string,
  source: string,
): Promise<{ language: Language; root: SgNode } | undefined> {
  const [, language, grammar] = entryOf(path) ?? [];
  return language && grammar ? { language, root: (await astGrep()).parse(grammar, source).root() } : undefined;
}

export const kindOf = (node: SgNode | null | undefined): string => String(node?.kind() ?? "");
export const lineOf = (node: SgNode): number => node.range().start.line + 1;
export const endLineOf = (node: SgNode): number => node.range().end.line + 1;
export const fieldOf = (node: SgNode | null | undefined, name: string): SgNode | undefined =>
  node?.field(name) ?? undefined;

/** The children that are neither punctuation nor comments. */
export function partsOf(node: SgNode | undefined): SgNode[] {
  return node?.children().filter((child) => child.isNamed() && kindOf(child) !== "comment") ?? [];
}

/** The node and all below it, in the order of the text. It leaves out those that `skip` names, with all below them. */
export function* walk(root: SgNode, skip: (node: SgNode) => boolean = () => false): Generator<SgNode> {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (skip(node)) continue;
    yield node;
    for (const child of node.children().reverse()) pending.push(child);
  }
}
