import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { jsonSchemas } from "../scripts/json-schemas.ts";
import { packagePath } from "../src/config/package-root.ts";
import { configured, errorsOf, warningsOf } from "./config/configured.ts";

function textOf(folder: string, extension: string): string {
  const names = readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => name.endsWith(extension))
    .map((name) => readFileSync(join(packagePath(folder), name), "utf8"))
    .join("\n");
}

const read = (path: string) => readFileSync(packagePath(path), "utf8");
const manual = [existsSync(packagePath("README.md")) ? read("README.md") : "", textOf("docs", ".md")].join("\n");

/** Those of the names that the manual never has as a whole word. */
function undocumented(names: string[]): string[] {
  expect(names.length).toBeGreaterThan(0);
  return [...new Set(names)].filter(
    (name) => !new RegExp(`(?<![\\w-])${name.replaceAll(".", "\\.")}(?![\\w-])`).test(manual),
  );
}

/** For each key, the ways to name it: by its dotted path, or by itself when it is a key of a list's items. */
function keysOf(schema, path: string[] = [], inList = false): string[][] {
  const variants = (schema.anyOf ?? []).slice(0, 1).flatMap((variant) => keysOf(variant, path, inList));
  const items = schema.items ? keysOf(schema.items, path, true) : [];
  const own = Object.entries(schema.properties ?? {}).flatMap(([key, value]) => {
    const nested = keysOf(value, [...path, key], inList);
    return nested.length > 0 ? nested : [[[...path, key].join("."), ...(inList ? [key] : [])]];
  });
  return [...variants, ...items, ...own];
}

test.each([
  ["settings.json", "docs/settings.md"],
  ["operator.json", "docs/settings.md"],
  ["pipeline.json", "docs/agents-and-pipelines.md"],
  ["profile.json", "docs/agents-and-pipelines.md"],
])("every key of %s is in %s", (schema, page) => {
  const keys = keysOf(JSON.parse(jsonSchemas()[schema]));
  expect(keys.length).toBeGreaterThan(3);
  expect(keys.filter((names) => !names.some((name) => read(page).includes(`\`${name}\``)))).toEqual([]);
});

test("every variable that the source names is documented", () => {
  expect(undocumented(textOf("src", ".ts").match(/\bORCHESTRATE_[A-Z_]*[A-Z]\b/g) ?? [])).toEqual([]);
});

test("every command and option of the command line is documented", () => {
  const main = read("src/cli/main.ts");
  // In one chain of calls, a second command is a subcommand of the first.
  const chains = main.split(/^program\b/m).map((chain) => chain.match(/(?<=\.command\(")[a-z-]+/g) ?? []);
  const commands = chains.filter(({ length }) => length > 0).map((names) => `orchestrate ${names.join(" ")}`);
  const options = main.match(/(?<=[oO]ption\(\s*"(-\w, )?)--[a-z-]+/g) ?? [];
  expect([...undocumented(commands), ...undocumented(options)]).toEqual([]);
});

test("every comment command that the bot mentions is documented", () => {
  const mentioned = textOf("src", ".ts").match(/(?<=`)\/orchestrate [a-z]+(?=[\\` ])/g) ?? [];
  expect(undocumented(mentioned)).toEqual([]);
});

test("every built-in agent and pipeline is documented", async () => {
  const { profiles, pipelines } = await configured({});
  const page = read("docs/agents-and-pipelines.md");
  expect([...profiles.keys(), ...pipelines.keys()].filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

test("the examples of settings, profiles and pipelines load without a problem", async () => {
  const blocks = (page: string, language: string) =>
    read(page).match(new RegExp(`(?<=\`\`\`${language}\\n)[^\`]+`, "g")) ?? [];
  const settings = blocks("docs/settings.md", "yaml").filter((text) => !text.startsWith("grants:"));
  const examples = [
    ...settings.map((text) => ({ ".github/orchestrate.yml": text })),
    ...blocks("docs/agents-and-pipelines.md", "yaml").map((text) => ({ [text.slice(2, text.indexOf("\n"))]: text })),
    ...blocks("docs/agents-and-pipelines.md", "markdown").map((text) => ({ ".claude/agents/example.md": text })),
  ];
  expect(examples.length).toBeGreaterThan(5);
  for (const files of examples) {
    const config = await configured(files);
    expect([...errorsOf(config), ...warningsOf(config)]).toEqual([]);
  }
});
