import { test } from "@jest/globals";
import { findProgram } from "../../src/sandbox/programs.ts";

/** Declares a test that needs a program which no distribution packages. Without it the test is skipped, but fails in CI. */
export function testWith(program: string, path = process.env.PATH) {
  return (name: string, run: () => Promise<void>, timeoutMs?: number): void => {
    if (findProgram(program, path)) test(name, run, timeoutMs);
    else if (process.env.CI !== "true") test.skip(name, run);
    else
      test(name, () => {
        throw new Error(
          `${program} is missing. Put micromamba on the PATH, and run \`node scripts/setup.mjs --full\`.`,
        );
      });
  };
}
