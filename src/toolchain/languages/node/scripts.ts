import { shellWords } from "../../../sandbox/programs.ts";
import { inFolder } from "../../in-folder.ts";
import type { Manifest, Package, PackageFolder } from "./manifest.ts";
import type { PackageManager } from "./package-manager.ts";

type Name = PackageManager["name"];

/** One script of each row is run, the cheap ones first. */
const CHECK_SCRIPTS = [["typecheck", "type-check", "check-types", "check:types"], ["lint"], ["check"], ["build"]];
/** Further scripts that count as checks when CI calls them. */
const CI_CHECK =
  /^(format|fmt|prettier|lint|eslint|stylelint|biome|type-?check|types|tsc|check|knip|c?spell)(?!.*(link|e2e|commit))/;
const SCRIPT_CALL = String.raw`\b(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?(?: -s| --silent)? (\w[\w:.-]*)(?: --(?=\s))?`;
const REWRITE_FLAG = /\s--(fix|fix-unsafe|write|apply|apply-unsafe|unsafe)(=true)?(?=\s|$)/g;
const ACROSS_WORKSPACE =
  /\b(turbo|lerna|nx)\s|\b(npm|pnpm|yarn|bun)\b.*\s(-r|--recursive|-F|--filter|-ws?|(--)?workspaces?)\b/;
const PLACEHOLDER = /no tests? (specified|yet)|^\s*(echo\b[^&;|]*|true|exit \d)?\s*((&&|;)\s*exit \d\s*)?$/i;
/** Jest's and Vitest's `-w` differ: the first counts workers. */
const WATCH_FLAG = /\s--watch(All)?(=true)?(?=\s|$)(?!\s+false)|(?<=\b(?:vitest|mocha|ava|tsc)\b[^&;|]*)\s-w(?=\s|$)/g;
/** Compilers in watch mode and desktop or mobile shells, which serve no page. */
const SERVES_NOTHING =
  /^\s*(tsc|tsup|tsdown|unbuild|babel|electron|expo|react-native|tauri|jest|vitest|(vite|ng) build)(\s[^&;|]*)?$/;

/** Test runners that watch unless they are told not to. */
const WATCHERS: readonly { pattern: RegExp; flag: string }[] = [
  { pattern: /(^|[\s&;])vitest(?![^&;|]*(\srun\b|--run\b|--no-watch|--watch[= ]false))(?=\s|$)[^&;|]*/, flag: "--run" },
  { pattern: /\b(react-scripts|craco|react-app-rewired) test\b(?![^&;|]*--watchAll)[^&;|]*/, flag: "--watchAll=false" },
  { pattern: /\bng test\b(?![^&;|]*--(no-)?watch)[^&;|]*/, flag: "--watch=false" },
];

export function runScript(manager: Name, script: string, flag?: string): string {
  const command = script === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${script}`;
  if (!flag) return command;
  // `pnpm test` would read the flag as its own.
  return manager === "npm" ? `${command} -- ${flag}` : `${manager} run ${script} ${flag}`;
}

function withoutWatchFlags(script: string): string {
  return script.replace(WATCH_FLAG, "").replace(/\bvitest (watch|dev)\b/, "vitest");
}

function runOnce(manager: Name, name: string, script: string): string {
  const bare = withoutWatchFlags(script);
  const watcher = WATCHERS.find(({ pattern }) => pattern.test(bare));
  if (bare === script && !watcher) return runScript(manager, name);
  const once = watcher
    ? bare.replace(watcher.pattern, (command) => command.replace(/\s*$/, (space) => ` ${watcher.flag}${space}`))
    : bare;
  if (once === `${script} ${watcher?.flag}`) return runScript(manager, name, watcher?.flag);
  // No argument undoes `--watch`, so the script's text runs without it.
  return runText(once);
}

/** Runs shell text as a script would be run, with the packages' programs on the PATH. */
function runText(text: string): string {
  return `npm exec -c ${shellWords([text])}`;
}

/** A script's text, with the text of each script that it calls in place of the call. */
function expanded(scripts: Manifest["scripts"], name: string, depth = 0): string {
  return (scripts[name] ?? "").replace(new RegExp(SCRIPT_CALL, "g"), (call: string, called: string) =>
    depth < 4 && Object.hasOwn(scripts, called) ? expanded(scripts, called, depth + 1) : call,
  );
}

function readOnly(text: string): string {
  return text
    .replace(/\b(prettier\b[^&;|]*\s)(--write|-w)(?=\s|$)/g, "$1--check")
    .replace(/\bdprint fmt\b/, "dprint check")
    .replace(REWRITE_FLAG, "");
}

function rewrites(scripts: Manifest["scripts"], name: string): boolean {
  return name !== "build" && readOnly(expanded(scripts, name)) !== expanded(scripts, name);
}

/**
 * Runs a script as a check. One that would rewrite files gives way to its checking variant, or runs without that flag.
 */
function runAsCheck(scripts: Manifest["scripts"], name: string, manager: Name): string {
  const names = [name, `${name}:check`, `${name}-check`, `check:${name}`, `${name}:ci`];
  const safe = names.find((script) => scripts[script] && !rewrites(scripts, script));
  if (safe) return runOnce(manager, safe, scripts[safe] ?? "");
  return runText(withoutWatchFlags(readOnly(expanded(scripts, name))));
}

/** The project's scripts that these commands call, in order. */
export function scriptsCalled({ scripts }: Manifest, commands: readonly string[]): string[] {
  const called = commands.flatMap((command) => new RegExp(`^${SCRIPT_CALL}$`).exec(command)?.[1] ?? []);
  return [...new Set(called)].filter((name) => Object.hasOwn(scripts, name));
}

/** A check that has the workspace's packages run their scripts of that name runs them itself if one rewrites files. */
function runAcross(app: Package, members: readonly PackageFolder[], name: string, manager: Name): string[] {
  const { scripts } = app.manifest;
  const called = members.flatMap(({ manifest, ...folder }) =>
    manifest?.scripts[name] && folder.path !== app.path ? [{ folder, own: manifest.scripts }] : [],
  );
  const parts = (scripts[name] ?? "").split("&&");
  const rest = parts.filter((part) => !ACROSS_WORKSPACE.test(part));
  if (rest.length === parts.length || !called.some(({ own }) => rewrites(own, name)))
    return [runAsCheck(scripts, name, manager)];
  return [
    ...(rest.length > 0 ? [runText(readOnly(expanded({ ...scripts, [name]: rest.join("&&").trim() }, name)))] : []),
    ...called.map(({ folder, own }) => inFolder(app, folder, runAsCheck(own, name, manager))),
  ];
}

export function checkCommands(
  app: Package,
  members: readonly PackageFolder[],
  manager: Name,
  stated: readonly string[],
): string[] {
  const { manifest } = app;
  const { scripts } = manifest;
  const usual = CHECK_SCRIPTS.flatMap((row) => row.find((name) => scripts[name]?.trim()) ?? []);
  const inCi = scriptsCalled(manifest, stated).filter((name) => CI_CHECK.test(name) && !usual.includes(name));
  return [...new Set([...inCi, ...usual].flatMap((name) => runAcross(app, members, name, manager)))];
}

export function testCommands({ scripts }: Manifest, manager: Name): string[] {
  const real = ["test", "test:ci", "test:run", "test:unit"].filter((name) => !PLACEHOLDER.test(scripts[name] ?? ""));
  const commands = real.map((name) => ({ name, command: runOnce(manager, name, scripts[name] ?? "") }));
  const asWritten = commands.find(({ name, command }) => name !== "test:unit" && command === runScript(manager, name));
  return [asWritten ?? commands[0]].flatMap((entry) => entry?.command ?? []);
}

export function devCommands(
  folder: PackageFolder,
  { scripts, dependencies, devDependencies }: Manifest,
  manager: Name,
): string[] {
  // `next start` serves a build, which would be missing or stale.
  const serves = (script: string): boolean =>
    script.trim() !== "" && !SERVES_NOTHING.test(script) && !/^next start\b/.test(script);
  const script = ["dev", "start:dev", "develop", "start", "serve"].find((name) => serves(scripts[name] ?? ""));
  if (script) return [runScript(manager, script)];
  const packages = { ...dependencies, ...devDependencies };
  const exec = { npm: "npx", pnpm: "pnpm exec", yarn: "yarn run", bun: "bun x" }[manager];
  if ("next" in dependencies) return [`${exec} next dev`];
  if ("vite" in packages && folder.has("index.html")) return [`${exec} vite`];
  return [];
}
