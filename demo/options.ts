import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { readCloud } from "../src/config/operator/cloud.ts";
import { Fault, messageOf } from "../src/core/fault.ts";
import { projectPath } from "../test/support/server-process.ts";
import { issue } from "./script.ts";

type Environment = Record<string, string | undefined>;

export interface DemoOptions {
  live: boolean;
  folder: string;
  /** The repository's name on the stand-in. */
  name: string;
  issue: { title: string; body: string };
  /** For the server, over what the scenario gives it. */
  env: Environment;
}

export const USAGE = `Usage: npm run demo [-- options]

Takes an issue to a pull request, with a stand-in for GitHub, and writes the pull request as a page under demo-output/.

  --live          use the real model, with ANTHROPIC_API_KEY, instead of scripted replies
  --title TEXT    with --live: the issue's title
  --body TEXT     with --title: the issue's text
  --folder PATH   with --title: work on a copy of this app instead of examples/tasks
  --help          show this text`;

/** What describes this machine. The other settings are an installation's, and would change what the script meets. */
const MACHINE_VARIABLES = /^ORCHESTRATE_(SANDBOX|BROWSER|ALLOWED_HOSTS|TOOLCHAINS|MEMORY_MB|PROCESSES)$/;
const LIVE_VARIABLES =
  /^(ANTHROPIC_|CLAUDE_CODE_(USE|SKIP)_|ORCHESTRATE_(MODEL_|(MAX|DAILY)_BUDGET_USD$|RUN_MINUTES$))/;

function badOption(message: string, remedy = "See `npm run demo -- --help`."): Fault {
  return new Fault("demo-options", message, remedy);
}

function parse(args: string[]): { live?: boolean; help?: boolean; folder?: string; title?: string; body?: string } {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
  try {
    const options = { live: flag, help: { ...flag, short: "h" }, folder: text, title: text, body: text };
    return parseArgs({ args, options }).values;
  } catch (error) {
    throw badOption(`${messageOf(error).replaceAll("\n", " ").replace(/\.$/, "")}.`);
  }
}

/** Undefined when help was asked for. */
export function readOptions(args: string[], env: Environment): DemoOptions | undefined {
  const { live = false, help, folder, title, body } = parse(args);
  if (help) return undefined;
  // npm keeps for itself an option that has no `--` before it.
  if (!live && env.npm_config_live) throw badOption("npm took --live for its own.", "Write `npm run demo -- --live`.");
  const ownTask = (folder ?? title ?? body) !== undefined;
  if (ownTask && !live) throw badOption("The scripted replies fit only the example's own issue.", "Add --live.");
  if (ownTask && !title?.trim()) throw badOption("The issue has no title.", 'Add --title "What to build".');
  // npm runs a script in the package's folder, and notes where it was called.
  const path = folder === undefined ? projectPath("examples/tasks") : resolve(env.INIT_CWD ?? ".", folder);
  if (folder === "" || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw badOption(`"${folder && path}" is not a folder.`, "Give --folder the folder of an app.");
  }
  if (live && !env.ANTHROPIC_API_KEY?.trim() && !env.ANTHROPIC_AUTH_TOKEN?.trim() && !readCloud(env)) {
    throw badOption("--live needs a key.", "Set ANTHROPIC_API_KEY, or leave --live out for scripted replies.");
  }
  return {
    live,
    folder: path,
    name: basename(path).replaceAll(/[^\w-]+/g, "-") || "app",
    issue: title ? { title: title.trim(), body: body ?? "" } : issue,
    env: serverEnv(env, live),
  };
}

/** The server inherits registry, proxy and certificate settings anyway. The product's own it gets only from here. */
function serverEnv(env: Environment, live: boolean): Environment {
  const passed = Object.entries(env).filter(
    ([name]) => MACHINE_VARIABLES.test(name) || (live && LIVE_VARIABLES.test(name)),
  );
  const withoutStandIn = live ? { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined } : {};
  return { ...withoutStandIn, ...Object.fromEntries(passed) };
}
