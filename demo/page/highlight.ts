import hljs from "highlight.js/lib/common";
import { html, Markup } from "../../src/report/html/markup.ts";

/** `language` is a name or a file's extension. Code in an unknown one stays plain. */
export function highlight(code: string, language: string): Markup {
  if (!hljs.getLanguage(language)) return html`${code}`;
  return new Markup(hljs.highlight(code, { language, ignoreIllegals: true }).value);
}

/** Each line whole in itself: a colour that spans lines is closed at the end of one and opened on the next. */
export function highlightLines(lines: string[], path: string): Markup[] {
  const open: string[] = [];
  const { source } = highlight(
    lines.map((line) => line.replaceAll(/[\r\u2028\u2029]/g, "")).join("\n"),
    path.split(".").at(-1) ?? "",
  );
  return source.split("\n").map((line) => {
    const carried = open.join("");
    for (const [tag] of line.matchAll(/<\/?span[^>]*>/g)) {
      if (tag === "</span>") open.pop();
      else open.push(tag);
    }
    return new Markup(carried + line + "</span>".repeat(open.length));
  });
}
