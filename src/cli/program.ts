import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { packageVersion } from "../config/package-root.ts";
import { Fault, messageOf, Stop } from "../core/fault.ts";

/** The closing part of a command's `--help`. */
export function examples(...lines: string[]): string {
  return `\n${lines.length === 1 ? "Example" : "Examples"}:\n${lines.map((line) => `  $ ${line}`).join("\n")}`;
}

/** Parses an option such as `--budget 5` or `--budget '$2.50'`. */
export function dollars(text: string): number {
  const amount = /^\$?(\d+\.?\d*|\.\d+)$/.exec(text.trim())?.[1];
  if (!(Number(amount) > 0)) throw new InvalidArgumentError("Give US dollars above zero, such as 5 or 2.50.");
  return Number(amount);
}

export function issueNumber(text: string): number {
  if (!/^#?[1-9]\d*$/.test(text.trim())) throw new InvalidArgumentError("Give an issue's number, such as 12.");
  return Number(text.trim().replace("#", ""));
}

/** Adds the variables of a `.env` file, if there is one, under those that are really set. Cloud ones go into `env` too. */
export function withEnvFile(env: NodeJS.ProcessEnv, path: string): NodeJS.ProcessEnv {
  try {
    // Python's tools often make a folder of this name.
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false) return env;
    const merged = { ...parseEnv(new TextDecoder().decode(readFileSync(path))), ...env };
    // AWS's and Google's libraries read their credentials from the process's own environment.
    for (const name of Object.keys(merged)) if (/^(AWS|GOOGLE|GCLOUD)_/.test(name)) env[name] = merged[name];
    return merged;
  } catch (error) {
    throw new Fault("env-file", `${path} cannot be read: ${messageOf(error)}`, "Let this user read it, or remove it.");
  }
}

export function createProgram(): Command {
  return new Command("orchestrate")
    .description("Turns an issue into a built, inspected, tested and debated pull request.")
    .version(packageVersion())
    .addHelpText("after", examples("orchestrate check", "orchestrate help check"))
    .exitOverride()
    .configureOutput({ outputError: () => {} });
}

function sentence(text: string): string {
  const line = text.trim().replace(/\s*\n\s*/g, " ");
  return /[.?!]\)?$/.test(line) ? line : `${line}.`;
}

function describeFailure(error: unknown, helpCommand: string): string {
  if (error instanceof CommanderError) {
    const [cause = "", suggestion] = error.message.replace(/^error: /, "").split("\n(Did");
    return `${sentence(cause)}${suggestion ? ` Did${suggestion.slice(0, -1)}` : ""} See \`${helpCommand}\`.`;
  }
  if (error instanceof Fault) {
    const line = `${sentence(error.message)} ${sentence(error.remedy)}`;
    return error.log ? `${line}\n\n${error.log.trimEnd()}` : line;
  }
  // The system's own errors, such as a full disk, name their cause. Anything else is our bug, and its stack finds it.
  if (error instanceof Stop || (error instanceof Error && "syscall" in error)) return sentence(error.message);
  return `unexpected error: ${error instanceof Error ? error.stack : messageOf(error)}`;
}

/** Runs the command that `args` name. A failure is reported on standard error, with exit status 1. */
export async function runCommandLine(program: Command, args: string[]): Promise<void> {
  // A reader that closes the pipe early, such as `head`, is no failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
  const command = program.commands.find((candidate) => candidate.name() === args[0]);
  const options = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const noteFailure = options.includes("--json")
    ? (await import("./failure-json.ts")).guaranteeJson(command?.name())
    : undefined;
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError && (error.exitCode === 0 || error.code === "commander.help")) {
      process.exitCode = error.exitCode;
      return;
    }
    noteFailure?.(error);
    const helpCommand = command ? `orchestrate ${command.name()} --help` : "orchestrate --help";
    process.stderr.write(`orchestrate: ${describeFailure(error, helpCommand)}\n`);
    process.exitCode = 1;
  }
}
