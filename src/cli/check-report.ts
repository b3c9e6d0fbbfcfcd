import type { Commands, Config, Problem } from "../config/config.ts";
import { formatProblem } from "../config/parsing/problem.ts";
import type { Rule, Rulebook } from "../config/rules/load.ts";

const COMMAND_NAMES = ["install", "check", "test", "dev"] as const;

export interface Checked {
  root: string;
  config: Config;
  commands: Commands;
  rulebook: Rulebook;
}

/** The document of `check --json`. Its fields are public: add to them, and change none. */
export function checkJson({ config, commands, rulebook }: Checked): Record<string, unknown> {
  const shown = (list: string[]): string | string[] | null => (list.length > 1 ? list : (list[0] ?? null));
  return {
    commands: Object.fromEntries(COMMAND_NAMES.map((name) => [name, shown(commands[name])])),
    directory: config.settings.app.directory,
    staticDir: commands.staticDir ?? null,
    nodeRange: commands.tools?.node?.replace(/^\*$/, "") || null,
    tools: commands.tools ?? {},
    databases: commands.databases?.map(({ kind }) => kind) ?? [],
    prepare: [...(commands.envFiles ?? []), ...(commands.build ?? [])],
    setup: commands.setup ?? [],
    seed: commands.seed ?? [],
    proxy: commands.proxy ?? {},
    settings: config.settings,
    agents: [...config.profiles.values()].map(
      ({ name, source, model, tools, writer, shellPrefixes, mcpServers, description }) => ({
        name,
        source,
        model,
        tools,
        description,
        writer,
        shellPrefixes,
        mcpServers: mcpServers.map((server) => server.name),
      }),
    ),
    pipelines: [...config.pipelines.values()],
    rules: [...rulebook.rules, ...rulebook.repeats].map(({ source, paths, when }) => ({ source, paths, when })),
    skills: rulebook.skills.map(({ name, source }) => ({ name, source })),
    errors: config.errors,
    warnings: config.warnings,
  };
}

function table(title: string, rows: string[][]): string {
  if (rows.length === 0) return "";
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => width(column));
  return [
    title,
    ...rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd()),
  ].join("\n");
}

function commandRows({ config, commands }: Checked): string[][] {
  const rows = COMMAND_NAMES.flatMap((name) => {
    const origin = config.settings.commands?.[name] ? "set" : "detected";
    if (name === "dev" && commands.staticDir) return [[name, origin, `static pages in ${commands.staticDir}`]];
    if (commands[name].length === 0) return [[name, origin === "set" ? "off" : "none", ""]];
    return commands[name].map((command, index) =>
      index === 0 ? [name, origin, command.replaceAll("\n", "; ")] : ["", "", command],
    );
  });
  const { app, tools = {} } = config.settings;
  const more = (name: string, isSet: unknown, values: string[] = []): string[][] =>
    values.map((value, index) => (index === 0 ? [name, isSet ? "set" : "detected", value] : ["", "", value]));
  return [
    ...rows,
    ...more("prepare", false, [...(commands.envFiles ?? []), ...(commands.build ?? [])]),
    ...more(
      "database",
      app.databases,
      commands.databases?.map(({ kind }) => kind),
    ),
    ...more("setup", false, commands.setup),
    ...more("seed", app.seed, commands.seed),
    ...more(
      "proxy",
      app.proxy,
      Object.entries(commands.proxy ?? {}).map(([path, port]) => `${path} to port ${port}`),
    ),
    ...Object.entries(commands.tools ?? {}).flatMap(([name, range]) =>
      range === "*" ? [] : more(name, tools[name], [range]),
    ),
  ];
}

function ruleRow({ source, when, paths, audience }: Rule): string[] {
  const scope = {
    always: "always",
    paths: paths.join(", "),
    asked: "on request",
    manual: "not used: only a person can invoke it",
  };
  return [source, audience ? `${scope[when]}  (${audience} only)` : scope[when]];
}

function counted(problems: Problem[], noun: string): string {
  return `${problems.length || "no"} ${noun}${problems.length === 1 ? "" : "s"}`;
}

/** What was loaded, and last, where the eye lands, what is wrong. */
export function checkText(checked: Checked): string {
  const { settings, profiles, pipelines, errors, warnings } = checked.config;
  const agents = [...profiles.values()].map(({ name, model, source, tools, mcpServers, shellPrefixes }) => {
    const own = tools.map((tool) => (tool === "shell" && shellPrefixes ? `shell(${shellPrefixes.join(", ")})` : tool));
    const all = [...own, ...mcpServers.map((server) => `@${server.name}`)].join(", ") || "no tools";
    return [name, model, source === "built-in" ? all : `${all}  (${source})`];
  });
  const stages = [...pipelines.values()].map(({ name, source, stages }) => [
    name,
    `${stages.map((stage) => stage.name).join(", ")}${source === "built-in" ? "" : `  (${source})`}`,
  ]);
  const problems = [
    ...warnings.map((problem) => `warning: ${formatProblem(problem)}`),
    ...errors.map((problem) => `error: ${formatProblem(problem)}`),
  ];
  const sections = [
    table(settings.app.directory === "." ? "Commands" : `Commands, in ${settings.app.directory}`, commandRows(checked)),
    table("Agents", agents),
    table("Pipelines", stages),
    table("Rules", [
      ...checked.rulebook.rules.map(ruleRow),
      ...checked.rulebook.repeats.map(({ source }) => [source, "the same text as another file"]),
    ]),
    table(
      "Skills",
      checked.rulebook.skills.map(({ name, source }) => [name, source]),
    ),
    problems.join("\n"),
    `Checked ${checked.root}: ${counted(errors, "error")}, ${counted(warnings, "warning")}.`,
  ];
  // A repository's text must not send escape sequences to the terminal.
  return sections
    .filter((section) => section !== "")
    .join("\n\n")
    .replace(/(?!\n)\p{Cc}/gu, " ");
}
