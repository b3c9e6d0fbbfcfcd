import { posix } from "node:path";
import type { SgNode } from "@ast-grep/napi";
import { matchesPieces } from "../../core/wildcard.ts";
import { SUITE_SEPARATOR, type TestCase } from "../tests/report.ts";
import { endLineOf, fieldOf, kindOf, type Language, lineOf, partsOf, syntaxTree, walk } from "./tree.ts";

export interface DeclaredTest {
  title: string;
  line: number;
  endLine: number;
}

const MODIFIER = "only|skip|todo|concurrent|sequential|failing|fails|fail|fixme|each|for|skipIf|runIf";
const TEST_CALL = new RegExp(`^(?:[xf]?it|x?test|specify|t\\.test)(?:\\.(?:${MODIFIER}))*$`);
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\n": "" };

function literalText(node: SgNode | undefined): string | undefined {
  const isTemplate = kindOf(node) === "template_string";
  if (!node || (!isTemplate && kindOf(node) !== "string")) return undefined;
  if (partsOf(node).some((part) => kindOf(part) === "template_substitution")) return undefined;
  return node
    .text()
    .slice(1, -1)
    .replace(/\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(.))/gs, (_, long, short, byte, other) =>
      other
        ? (ESCAPES[other] ?? other)
        : String.fromCodePoint(Math.min(Number.parseInt(long ?? short ?? byte, 16) || 0, 0x10ffff)),
    );
}

/** `test.each(table)` reads as `test.each`. */
function calleeOf(node: SgNode | undefined): string {
  if (kindOf(node) === "call_expression") return calleeOf(fieldOf(node, "function"));
  if (kindOf(node) !== "member_expression") return kindOf(node) === "identifier" ? (node?.text() ?? "") : "?";
  return `${calleeOf(fieldOf(node, "object"))}.${fieldOf(node, "property")?.text()}`;
}

const nameOf = (node: SgNode): string => fieldOf(node, "name")?.text() ?? "";

const TITLES: Record<Language, (node: SgNode) => string | undefined> = {
  javascript(node) {
    if (kindOf(node) !== "call_expression") return undefined;
    const callee = calleeOf(fieldOf(node, "function"));
    const [title, ...rest] = partsOf(fieldOf(node, "arguments"));
    return TEST_CALL.test(callee) && (rest.length > 0 || /todo$|^it$/.test(callee)) ? literalText(title) : undefined;
  },
  python(node) {
    if (kindOf(node) !== "function_definition" || !nameOf(node).startsWith("test")) return undefined;
    const isFixture = partsOf(node.parent() ?? undefined).some(
      (part) => kindOf(part) === "decorator" && /\bfixture\b/.test(part.text()),
    );
    const owner = node.ancestors().find((ancestor) => /^(function|class)_definition$/.test(kindOf(ancestor)));
    const isCollected =
      !owner ||
      (kindOf(owner) === "class_definition" && /Test/.test(nameOf(owner) + fieldOf(owner, "superclasses")?.text()));
    return isCollected && !isFixture ? nameOf(node) : undefined;
  },
  go(node) {
    const isTest = kindOf(node) === "function_declaration" && /^(?!TestMain$)(Test|Fuzz)(?!\p{Ll})/u.test(nameOf(node));
    return isTest ? nameOf(node) : undefined;
  },
};

/** The tests that a file declares with a literal title, skipped ones too. */
export async function declaredTests(path: string, source: string): Promise<DeclaredTest[]> {
  const tree = await syntaxTree(path, source);
  if (!tree) return [];
  return [...walk(tree.root)].flatMap((node) => {
    const title = TITLES[tree.language](node);
    const whole = kindOf(node.parent()) === "decorated_definition" ? (node.parent() ?? node) : node;
    return title ? [{ title, line: lineOf(whole), endLine: endLineOf(whole) }] : [];
  });
}

/** A runner may name a compiled copy, or a path from a folder of its own. */
function isSameFile(reported: string, path: string): boolean {
  const stem = (file: string): string => posix.basename(file).replace(/\.[^.]+$/, "");
  const isCompiled =
    /\.[cm]?js$/.test(reported) && (/\.([cm]?ts|[jt]sx)$/.test(path) || /(^|\/)(dist|build|out)\//.test(reported));
  return reported === path || (isCompiled && stem(reported) === stem(path));
}

/** The places in a title that a table's values fill: `%s`, `$name` and `$a.b`. */
const PLACEHOLDER = /%[sdifjoOpc#$]|\$[\w#]+(?:\.\w+)*/;

/** Whether a reported test is the one declared in `path` with this title, a case of its table, or a subtest of it. */
export function isDeclaredAs(test: TestCase, path: string, title: string): boolean {
  if (test.file !== undefined && !isSameFile(test.file, path)) return false;
  if (path.endsWith(".go")) return test.name.split(SUITE_SEPARATOR).some((part) => part.split(/\/| #/)[0] === title);
  if (path.endsWith(".py")) {
    const own =
      test.name
        .replace(/\[.*| #\d+$/s, "")
        .split(/ > |\./)
        .at(-1) ?? "";
    // The packages parameterized and ddt add a number and the values to the name.
    return own === title || (own.startsWith(title) && /^_\d+(_|$)/.test(own.slice(title.length)));
  }
  const pieces = title
    .split("%%")
    .join("\0")
    .split(PLACEHOLDER)
    .map((piece) => piece.replaceAll("\0", "%"));
  return [test.name, test.name.replace(/ #\d+$/, "")].some((name) => {
    // A title can hold the separator itself, and JUnit XML often joins suites with a space.
    const parts = name.split(test.file === undefined ? /(?<= )/ : /(?<= > )/);
    return parts.some((_, from) =>
      [[title], pieces].some((wanted) => matchesPieces(parts.slice(from).join(""), wanted)),
    );
  });
}
