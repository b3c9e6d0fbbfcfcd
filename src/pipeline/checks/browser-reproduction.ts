import { Fault } from "../../core/fault.ts";
import type { Reproduction } from "../../core/finding.ts";
import { type BrowserStep, describeStep } from "../../core/step.ts";
import type { Testbed } from "../../testbed/testbed.ts";

interface Outcome {
  /** The step that failed, if one did. */
  failed?: BrowserStep;
  /** The failure says nothing about the app: it did not start, the page timed out, or the step is malformed. */
  inconclusive?: boolean;
  output: string;
}

/** Does the steps in a freshly started app, until one fails. */
export async function runSteps(testbed: Testbed, steps: readonly BrowserStep[]): Promise<Outcome> {
  const lines: string[] = [];
  try {
    return await testbed.apps.lease(async (lease) => {
      for (const [index, step] of steps.entries()) {
        const { ok, message, inconclusive } = await (await lease.driver()).perform(step);
        lines.push(`Step ${index + 1}: ${message}`);
        const isMalformed = step.action === "expect" && !message.startsWith("Expected that");
        if (!ok) return { failed: step, inconclusive: inconclusive || isMalformed, output: lines.join("\n") };
      }
      return { output: lines.join("\n") };
    });
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "stage") throw error;
    return { failed: steps[0], inconclusive: true, output: error.message };
  }
}

/**
 * Runs browser steps twice. They are `failing` only if both runs get as far as the last step, an assertion, and fail
 * there.
 */
export async function trySteps(testbed: Testbed, steps: BrowserStep[]): Promise<Reproduction> {
  const result = (status: Reproduction["status"], reason: string, outputBefore = ""): Reproduction => {
    const command = `In the browser: ${steps.map(describeStep).join("; ")}`;
    return { files: [], command, steps, status, reason, outputBefore, kept: false };
  };
  if (steps.at(-1)?.action !== "expect") return result("invalid", "Its last step has to be the assertion that fails.");
  let last = "";
  for (const which of ["first", "second"]) {
    const { failed, inconclusive, output } = await runSteps(testbed, steps);
    if (!failed) return result("not-reproduced", `It passed on the ${which} run.`, output);
    if (inconclusive || failed !== steps.at(-1))
      return result("invalid", "It did not get to check its last assertion.", output);
    last = output;
  }
  return result("failing", "Its last assertion failed twice.", last);
}
