import markdownIt, { type MarkdownIt } from "markdown-it";

/** The Markdown that a model's prose may use. Links, images and HTML are not part of it, so they stay text. */
export function proseParser(): MarkdownIt {
  const parser = markdownIt("zero", { maxNesting: 100 });
  parser.enable(["list", "fence", "heading", "blockquote", "table", "backticks", "emphasis", "newline"]);
  // Underscores are more often part of a name, as in `__init__.py`, than emphasis.
  parser.core.ruler.push("literal_underscores", ({ tokens }) => {
    for (const token of tokens.flatMap((block) => block.children ?? [])) {
      if (token.markup.startsWith("_")) Object.assign(token, { type: "text", content: token.markup, nesting: 0 });
    }
  });
  return parser;
}

/** Splits one line at its backticks: the parts with an odd index are code. */
export function splitCodeSpans(line: string): string[] {
  return line.split(/(?<!`)`([^`]+)`(?!`)/);
}
