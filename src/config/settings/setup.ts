import { stringify } from "yaml";
import { onlyRunsTests } from "../../toolchain/test-commands.ts";
import type { Commands, Settings } from "../config.ts";
import { SETTINGS_FILES } from "../locations.ts";
import { isProblem, parseFile } from "../parsing/document.ts";
import { formatProblem, type Problems } from "../parsing/problem.ts";
import { loadSettings } from "./load.ts";

/** The keys of the settings that say how to run a repository. They are all that a proposal may hold. */
export const SETUP_KEYS = ["commands", "tools", "app"];
/** Shell text after which a command's failure is no longer its exit status, or that checks nothing. */
const CANNOT_FAIL =
  /\||;|\n|(?<![&>])&(?!&)|--passWithNoTests|--if-present|--exit-zero|(^|&&\s*)(true|:|echo|printf|exit|ls|cat)\b[^&]*$|^\s*[:!#]/;

function readSetup(text: string, problems: Problems): Settings {
  return loadSettings([{ path: SETTINGS_FILES[0] ?? "", text }], { maxBudgetUsd: Number.POSITIVE_INFINITY }, problems)
    .settings;
}

/** True if a team has said anything about how to run its repository. Only otherwise is a set-up proposed. */
export function hasOwnSetup({ commands = {}, tools, app }: Settings): boolean {
  const defaults = readSetup("", { errors: [], warnings: [] }).app;
  return Object.keys(commands).length > 0 || tools !== undefined || JSON.stringify(app) !== JSON.stringify(defaults);
}

/** The settings with a proposed set-up in place, or what is wrong with the proposal. */
export function withSetup(settings: Settings, text: string): Settings | string {
  const problems: Problems = { errors: [], warnings: [] };
  const { commands, tools, app } = readSetup(text, problems);
  if (problems.errors.length > 0) return problems.errors.map(formatProblem).join("\n");
  const parsed = parseFile({ path: "settings.yml", text });
  const other = Object.keys((isProblem(parsed) ? {} : parsed.value) ?? {}).find((key) => !SETUP_KEYS.includes(key));
  return other ? `Only ${SETUP_KEYS.join(", ")} may be set, and not ${other}.` : { ...settings, commands, tools, app };
}

/** Says how proposed commands would check less than the detected ones, or could not fail. */
export function weakerThanDetected(proposed: Commands, detected: Commands): string | undefined {
  for (const purpose of ["check", "test"] as const) {
    if (detected[purpose].length > 0 && proposed[purpose].length === 0)
      return `The ${purpose} commands may not be turned off.`;
    const hollow = proposed[purpose].find(
      (command) => !detected[purpose].includes(command) && CANNOT_FAIL.test(command),
    );
    if (hollow) return `\`${hollow}\` might pass whatever the code does. Give plain commands, joined by && at most.`;
  }
  const stray = detected.test.length > 0 && proposed.test.find((command) => !onlyRunsTests(command, detected.test));
  if (stray) return `\`${stray}\` has to run the tests and nothing else. Put what they need in app.setup.`;
  const verifies = proposed.check.length + proposed.test.length + proposed.dev.length > 0 || proposed.staticDir;
  return verifies ? undefined : "These settings check, test and start nothing.";
}

/** What detection found, as settings that do the same. Versions are left out: the repository's files state them. */
export function detectedSettings(commands: Commands): string {
  const { install, build = [], check, test, dev, databases = [], setup = [], seed = [], proxy } = commands;
  const lists = (entries: Record<string, string[]>): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(entries).flatMap(([key, list]) =>
        list.length > 0 ? [[key, list.length > 1 ? list : list[0]]] : [],
      ),
    );
  const app = { ...lists({ databases: databases.map(({ kind }) => kind), setup, seed }), ...(proxy && { proxy }) };
  const found = {
    commands: lists({ install: [...install, ...build], check, test, dev }),
    ...(Object.keys(app).length > 0 && { app }),
  };
  return stringify(found, { lineWidth: 0 });
}
