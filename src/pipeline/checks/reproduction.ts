import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Reproduction } from "../../core/finding.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";
import type { Testbed } from "../../testbed/testbed.ts";
import { excerpt, readTestCounts, withoutTimes } from "../../toolchain/runner-output.ts";
import { MEMORY_FOLDER } from "../../workspace/workspace.ts";
import type { ReproductionAnswer } from "../agents/answers.ts";
import type { Uses } from "../context.ts";
import type { WorkTree } from "../git/work-tree.ts";
import { runSteps } from "./browser-reproduction.ts";

const OUTPUT_CHARACTERS = 4000;

/** Signs that the test never got as far as the code. A `SyntaxError` from parsing data can be the fault itself. */
const BROKEN_TEST =
  /SyntaxError(?![^\n]*(?:JSON|regular expression)|'$)|IndentationError|Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|ImportError|Failed to (?:resolve import|load url|parse source)|Transform failed|Test suite failed to run|Failed Suites \d|command not found|\[build failed\]|could not compile/m;
const FORCED_FAILURE = /(?:^|[;&|(\n])\s*(?:exit\s+[1-9]|false\b|!\s)|process\.exit\(/;
/** An exit at the start of a line is inside no condition. */
const FORCED_EXIT = /^(?:exit [1-9]|(?:process|sys)\.exit\([1-9])/m;
const NOT_SOURCE = ["..", ".git", "node_modules", MEMORY_FOLDER];

type Context = Uses<"run" | "tree" | "testbeds">;
type Test = Pick<Reproduction, "files" | "command">;
type Verdict = [status: Reproduction["status"], reason: string, output?: string];

/**
 * Runs a reproduction twice on a throwaway copy. It is `failing` only if both runs fail as it claims, and the file that
 * stands accused, if there is one, has a part in that.
 */
export async function tryReproduction(
  context: Context,
  offered: ReproductionAnswer,
  accused?: string,
): Promise<Reproduction> {
  const files = offered.files.map(({ path, content }) => ({ path: context.tree.relative(path), content }));
  const [status, reason, output = ""] = await judge(context, { ...offered, files }, accused).catch(
    (error: unknown): Verdict => {
      if (error instanceof Fault && error.reach === "stage") return ["invalid", `It could not run: ${error.message}`];
      throw error;
    },
  );
  const outputBefore = excerpt(output, OUTPUT_CHARACTERS);
  return { files, command: offered.command, status, reason, outputBefore, kept: false };
}

async function judge(
  { run, tree, testbeds }: Context,
  offered: ReproductionAnswer,
  accused: string | undefined,
): Promise<Verdict> {
  const flaw = await flawOf(tree, offered);
  if (flaw) return ["invalid", flaw];

  const testbed = await testbeds.spare.orHead();
  let output = "";
  for (const which of ["first", "second"]) {
    const result = await runTest(testbed, offered);
    output = result.output;
    if (result.ok) return ["not-reproduced", `It passed on the ${which} run.`, output];
    if (result.exitCode === null || result.exitCode >= 126) return ["invalid", `It ${result.ending}.`, output];
    const broken = BROKEN_TEST.exec(output);
    if (broken) return ["invalid", `The test itself is broken: ${broken[0]}.`, output];
    if (!output.includes(offered.failure)) {
      return ["invalid", `It failed, but its output does not contain "${offered.failure}".`, output];
    }
  }
  // With services, the test may reach the file through an app that has loaded it already.
  if (accused !== undefined && run.config.settings.app.services.length === 0) {
    const command = `rm -f -- '${accused.replaceAll("'", "'\\''")}'; ${offered.command}`;
    const control = await runTest(testbed, { files: offered.files, command });
    if (withoutTimes(control.output) === withoutTimes(output)) {
      return ["invalid", `It fails in just the same way without ${accused}, so it does not test that code.`, output];
    }
  }
  return ["failing", `It failed twice with "${offered.failure}".`, output];
}

async function flawOf(tree: WorkTree, { files, command, failure }: ReproductionAnswer): Promise<string | undefined> {
  if (files.length === 0) return "It has no test file.";
  if (FORCED_FAILURE.test(command) || command.includes(failure)) return "Its command produces the failure by itself.";
  for (const { path, content } of files) {
    const outside = posix.isAbsolute(path) || path.split("/").some((part) => NOT_SOURCE.includes(part));
    if (outside || (await tree.exists(path))) {
      return `It may only add new files inside the repository, which ${path} is not.`;
    }
    if (FORCED_EXIT.test(content)) return `${path} exits with a failure whatever the code does.`;
  }
  return undefined;
}

function runTest(testbed: Testbed, { files, command }: Test): Promise<CommandResult> {
  return testbed.run(command, { files, cwd: ".", isTest: true });
}

/** Runs a reproduction again on the tree as it is now, from its own copy of the files, so that editing them changes nothing. */
export async function passesNow(testbed: Testbed, reproduction: Reproduction): Promise<boolean> {
  if (reproduction.steps) {
    const { failed, output } = await runSteps(testbed, reproduction.steps);
    Object.assign(reproduction, { outputAfter: excerpt(output, OUTPUT_CHARACTERS), passesAfter: !failed });
    return !failed;
  }
  const result = await runTest(testbed, reproduction);
  const counts = readTestCounts(result.output);
  reproduction.outputAfter = excerpt(result.output, OUTPUT_CHARACTERS);
  reproduction.passesAfter = result.ok && counts?.passed !== 0;
  return reproduction.passesAfter;
}

/** True if a reproduction's last run reached the code. It no longer does once that code is renamed or removed. */
export function stillApplies({ outputAfter = "" }: Reproduction): boolean {
  return !BROKEN_TEST.test(outputAfter);
}
