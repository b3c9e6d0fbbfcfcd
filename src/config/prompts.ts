import { readFileSync } from "node:fs";
import Mustache from "mustache";
import { packagePath } from "./package-root.ts";

function template(name: string): string {
  return readFileSync(packagePath(`agents/prompts/${name}.md`), "utf8");
}

/** Fills in `agents/prompts/<name>.md`. Values go in as they are, and are never read as template syntax. */
export function renderPrompt(name: string, values: object = {}): string {
  return Mustache.render(template(name), values, template, { escape: String }).trim();
}
