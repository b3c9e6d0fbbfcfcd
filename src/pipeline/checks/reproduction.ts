import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Reproduction } from "../../core/finding.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";
import type { ReproductionAnswer } from "../answers.ts";
import type { Run } from "../run.ts";
import { attempt, repositoryChecks } from "./commands.ts";
import { excerpt, readTestCounts } from "./runner-output.ts";

const OUTPUT_CHARACTERS = 4000;

/** Signs that the test never got as far as the code. A `SyntaxError` from parsing data can be the fault itself. */
const BROKEN_TEST =
  /SyntaxError(?!.*(?:JSON|regular expression))|IndentationError|Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|ImportError|Failed to (?:resolve import|load url)|Transform failed|command not found|\[build failed\]|could not compile/;
const FORCED_FAILURE = /(?:^|[;&|(])\s*(?:exit\s+[1-9]|false\b|!\s)/;

/** Runs a reproduction twice on a throwaway copy. It is `failing` only if both runs fail as it claims. */
export async function tryReproduction(run: Run, offered: ReproductionAnswer): Promise<Reproduction> {
  const files = offered.files.map((file) => ({ ...file, path: posix.normalize(file.path) }));
  const verdict = (status: Reproduction["status"], reason: string, output = ""): Reproduction => {
    const outputBefore = excerpt(output, OUTPUT_CHARACTERS);
    return { files, command: offered.command, status, reason, outputBefore, kept: false };
  };
  const flaw = await flawOf(run, { ...offered, files });
  if (flaw) return verdict("invalid", flaw);

  let output = "";
  for (const which of ["first", "second"]) {
    const result = await runReproduction(run, { files, command: offered.command });
    output = result.output;
    if (result.ok) return verdict("not-reproduced", `It passed on the ${which} run.`, output);
    if (result.exitCode === null || result.exitCode >= 126) return verdict("invalid", `It ${result.ending}.`, output);
    const broken = BROKEN_TEST.exec(output);
    if (broken) return verdict("invalid", `The test itself is broken: ${broken[0]}.`, output);
    if (!output.includes(offered.failure)) {
      return verdict("invalid", `It failed, but its output does not contain "${offered.failure}".`, output);
    }
  }
  return verdict("failing", `It failed twice with "${offered.failure}".`, output);
}

async function flawOf(run: Run, { files, command, failure }: ReproductionAnswer): Promise<string | undefined> {
  if (files.length === 0) return "It has no test file.";
  if (FORCED_FAILURE.test(command) || command.includes(failure)) return "Its command produces the failure by itself.";
  for (const { path } of files) {
    const outside = posix.isAbsolute(path) || path.split("/").some((part) => part === ".." || part === ".git");
    const existing = outside || (await run.workspace.tree.stat(path).catch((error: unknown) => error instanceof Fault));
    if (existing) return `It may only add new files inside the repository, which ${path} is not.`;
  }
  return undefined;
}

function runReproduction(
  run: Run,
  { files, command }: Pick<Reproduction, "files" | "command">,
): Promise<CommandResult> {
  return run.testbed.run(command, { files, cwd: ".", isTest: true });
}

/** Runs it again on the tree as it is now, from its own copy of the files, so that editing them changes nothing. */
export async function passesNow(run: Run, reproduction: Reproduction): Promise<boolean> {
  const result = await runReproduction(run, reproduction);
  const counts = readTestCounts(result.output);
  reproduction.outputAfter = excerpt(result.output, OUTPUT_CHARACTERS);
  reproduction.passesAfter = result.ok && counts?.passed !== 0;
  return reproduction.passesAfter;
}

/** Adds its files to the tree if the suite picks them up and every check still passes. The caller holds the lock. */
export async function keepIfItFits(run: Run, reproduction: Reproduction): Promise<boolean> {
  let picksUp = false;
  for (const check of await repositoryChecks(run, "check", "test")) {
    const { result } = await attempt(run.testbed, check, reproduction.files);
    if (!result.ok) return false;
    if (check.purpose !== "test") continue;
    const without = readTestCounts((await attempt(run.testbed, check)).result.output);
    picksUp ||= (readTestCounts(result.output)?.passed ?? 0) > (without?.passed ?? 0);
  }
  if (!picksUp) return false;
  for (const file of reproduction.files) await run.workspace.tree.writeFile(file.path, file.content);
  reproduction.kept = true;
  return true;
}
