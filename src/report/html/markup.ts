import { printable } from "../format.ts";

/** HTML that is safe as it stands. Anything else that enters a template is escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

const ENTITIES: Readonly<Record<string, string>> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "'": "&#39;",
};

function source(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === undefined) return "";
  if (typeof content === "object") return content.map(source).join("");
  return printable(String(content)).replaceAll(/[&<>"']/g, (character) => ENTITIES[character] ?? character);
}

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((text, index) => text + source(values[index])).join(""));
}

export function isEmpty(content: Content): boolean {
  if (content instanceof Markup) return content.source === "";
  return typeof content === "object" ? content.every(isEmpty) : content !== 0 && !content;
}
