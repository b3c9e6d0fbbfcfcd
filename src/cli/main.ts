#!/usr/bin/env node
import { withEnvFile } from "./env-file.ts";
import { createProgram, examples, runProgram } from "./program.ts";

const program = createProgram();

/** Runs a command's module, imported only now so that `--help` stays fast. */
async function exitWith(status: Promise<number>): Promise<void> {
  process.exitCode = await status;
}

/** For `serve`, `setup` and `doctor` only: the other commands run in a repository, whose `.env` is not ours. */
export function operatorEnv(): NodeJS.ProcessEnv {
  return withEnvFile(process.env, ".env");
}

program
  .command("check")
  .description("validate the settings, profiles and pipelines here, and show what was detected")
  .option("--json", "print one JSON document")
  .addHelpText("after", examples("orchestrate check", "orchestrate check --json"))
  .action(async (options) => exitWith((await import("./commands/check.ts")).run(options, process.env)));

await runProgram(program, process.argv.slice(2));
