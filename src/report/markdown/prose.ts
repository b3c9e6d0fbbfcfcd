import type { Token } from "markdown-it";
import { printable } from "../format.ts";
import { proseParser } from "../prose-parser.ts";
import { indent, link, table } from "./elements.ts";
import { code, codeBlock, fragment, guardLineStart } from "./escape.ts";

interface Node {
  token: Token;
  children: Node[];
}

/** A model's paragraphs, lists, tables and code. They are parsed and written anew, so no markup of its own gets out. */
export function prose(text: string): string {
  return blocks(tree(proseParser().parse(printable(text), {})));
}

/** As `prose`, for the repository's own template: its links and its boxes to tick are kept. */
export function templateProse(text: string): string {
  const parser = proseParser().enable(["link", "escape"]);
  return blocks(tree(parser.parse(printable(text), {}))).replaceAll(/^(\s*(?:-|\d+[.)]) )\\\[[ xX]?\\\]/gm, "$1[ ]");
}

function tree(tokens: readonly Token[]): Node[] {
  const root: Node[] = [];
  const open = [root];
  for (const token of tokens) {
    if (token.nesting < 0) {
      open.pop();
      continue;
    }
    const node = { token, children: token.children ? tree(token.children) : [] };
    open.at(-1)?.push(node);
    if (token.nesting > 0) open.push(node.children);
  }
  return root;
}

function blocks(nodes: readonly Node[]): string {
  return nodes.map(block).filter(Boolean).join("\n\n");
}

function block({ token, children }: Node): string {
  switch (token.type) {
    case "fence":
      return codeBlock(token.content, token.info.trim());
    case "heading_open":
      return blocks(children) && `**${blocks(children)}**`;
    case "blockquote_open":
      return blocks(children).replaceAll(/^/gm, "> ");
    case "bullet_list_open":
      return children.map((item) => indent("- ", blocks(item.children))).join("\n");
    case "ordered_list_open": {
      const start = Number(token.attrGet("start") ?? 1) % 1_000_000;
      return children.map((item, index) => indent(`${start + index}. `, blocks(item.children))).join("\n");
    }
    case "table_open": {
      const [head = [], ...rows] = children.flatMap((part) => part.children).map((row) => row.children.map(block));
      return table(head, rows);
    }
    case "inline":
      return spans(children).split("\n").map(guardLineStart).filter(Boolean).join("\n");
    default:
      return blocks(children);
  }
}

function spans(nodes: readonly Node[]): string {
  return nodes.map(span).join("");
}

function span({ token, children }: Node): string {
  switch (token.type) {
    case "code_inline":
      return code(token.content);
    case "softbreak":
    case "hardbreak":
      return "\n";
    case "strong_open":
    case "em_open":
      return `${token.markup}${spans(children)}${token.markup}`;
    case "link_open": {
      const address = String(token.attrGet("href"));
      return link(spans(children), /^https?:\/\/(?!.*\/(?:issues|pull)\/\d)/.test(address) ? address : undefined);
    }
    default:
      return fragment(token.content);
  }
}
