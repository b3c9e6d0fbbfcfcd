import { z } from "zod";
import type { Tool } from "../../../agent/agent.ts";
import { defineTool } from "../../../agent/tools/define.ts";
import type { Driver, StepResult } from "../../../browser/browser.ts";
import type { Blobs } from "../../../core/blobs.ts";
import { Fault } from "../../../core/fault.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import type { CommandStep, Step } from "../../../core/step.ts";
import type { CommandResult } from "../../../sandbox/sandbox.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";

/** Steps that leave the app's data as it was. */
const HARMLESS: Step["action"][] = ["open", "expect", "hover", "resize"];

export interface WalkOptions {
  testbed: Testbed;
  lease: AppLease;
  /** False for a library or a command line, whose probes run in a plain copy of the tree. */
  withApp: boolean;
  blobs: Blobs;
}

/**
 * Performs steps for one criterion at a time, for the agent and for a replay alike. Each criterion starts from a fresh
 * app, so that its steps give the same result whatever was done before them.
 */
export class Walk {
  readonly #options: WalkOptions;
  #current: CriterionResult | undefined;
  #dirty = false;
  #onPage = false;

  constructor(options: WalkOptions) {
    this.#options = options;
  }

  async begin(criterion: CriterionResult): Promise<void> {
    await this.end();
    if (this.#dirty) await this.#options.lease.release();
    this.#dirty = false;
    this.#current = criterion;
    const commit = this.#options.testbed.commit();
    Object.assign(criterion, { status: "not-checked", note: "", steps: [], picture: undefined, commit });
  }

  /** Takes the picture of a criterion that has none from a failure. */
  async end(): Promise<void> {
    await this.#photograph();
    await this.#options.lease.closePage();
    this.#current = undefined;
    this.#onPage = false;
  }

  /** Does a step and records it. The assertions alone set the criterion's status. */
  async perform(step: Step): Promise<StepResult> {
    const criterion = this.#current;
    if (!criterion) return { ok: false, message: "Call `criterion` first, so that the step is recorded for it." };
    this.#dirty ||= !HARMLESS.includes(step.action);
    const result = await this.#execute(step);
    const asserts = step.action === "expect" || step.action === "command";
    if (result.ok || asserts) criterion.steps.push(step);
    if (asserts && criterion.status !== "failed") {
      criterion.status = result.ok ? "passed" : "failed";
      if (!result.ok) {
        criterion.note = result.message;
        await this.#photograph();
      }
    }
    return result;
  }

  /** Runs a criterion's recorded steps again. If one can no longer be done, its assertions have not held. */
  async replay(criterion: CriterionResult): Promise<{ stoppedAt?: Step }> {
    const { steps, status, note } = criterion;
    let stoppedAt: Step | undefined;
    await this.begin(criterion);
    for (const step of steps) {
      const result = await this.perform(step);
      if (result.ok) continue;
      Object.assign(criterion, { status: "failed", note: result.message });
      stoppedAt = step;
      break;
    }
    await this.end();
    criterion.steps = steps;
    if (criterion.status === "passed") criterion.note = status === "passed" ? note : "Its steps pass when replayed.";
    return { stoppedAt };
  }

  async #execute(step: Step): Promise<StepResult> {
    const { testbed, lease, withApp } = this.#options;
    if (step.action !== "command") {
      this.#onPage = true;
      return (await lease.driver()).perform(step);
    }
    const app = withApp ? await lease.app() : undefined;
    const env = app && { APP_URL: app.url.replace(/\/$/, "") };
    const result = await testbed.runner.execute(app?.tree ?? (await lease.tree()), step.command, { env });
    const ok = isAsExpected(step, result);
    const expected = ok ? "As expected" : `Expected status ${step.exitCode} and "${step.outputIncludes}"`;
    return { ok, message: `${expected}: \`${step.command}\` ${result.ending}.\n${excerpt(result.output, 4000)}` };
  }

  async #photograph(): Promise<void> {
    if (!this.#current || this.#current.picture || !this.#onPage) return;
    this.#current.picture = await this.#options.blobs.put(await (await this.#options.lease.driver()).screenshot());
  }

  /** The page for the agent's browser tools, whose steps are recorded. */
  async driver(): Promise<Driver> {
    const page = await this.#options.lease.driver();
    return {
      perform: (step) => this.perform(step),
      snapshot: () => page.snapshot(),
      screenshot: () => page.screenshot(),
      console: () => page.console(),
      close: () => this.end(),
    };
  }

  tools(criteria: readonly CriterionResult[], mayProbe: boolean): Tool[] {
    const begin = defineTool({
      name: "criterion",
      description: "Start on a criterion, with a fresh app and a blank page. Its earlier steps are forgotten.",
      schema: z.object({ number: z.number() }),
      ordered: true,
      run: async ({ number }) => {
        const criterion = criteria[number - 1];
        if (!criterion) return { content: `The criteria are numbered 1 to ${criteria.length}.`, isError: true };
        await this.begin(criterion);
        return { content: `Recording criterion ${number}.` };
      },
    });
    const probe = defineTool({
      name: "probe",
      description:
        "Run a shell command and assert on its result. $APP_URL is the running app's address, without a final slash.",
      schema: z.object({ command: z.string(), output_includes: z.string(), exit_code: z.number().default(0) }),
      ordered: true,
      run: async ({ command, output_includes: outputIncludes, exit_code: exitCode }) => {
        const { ok, message } = await this.perform({ action: "command", command, exitCode, outputIncludes });
        return { content: message, isError: !ok };
      },
    });
    return mayProbe ? [begin, probe] : [begin];
  }
}

/** Lends a walk for replays that a stage can do without. Returns false if the app or a command would not run. */
export async function tryReplays(
  testbed: Testbed,
  blobs: Blobs,
  replays: (walk: Walk) => Promise<void>,
): Promise<boolean> {
  const withApp = await testbed.installer.hasApp();
  try {
    await testbed.apps.lease((lease) => replays(new Walk({ testbed, lease, withApp, blobs })));
    return true;
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "stage") throw error;
    return false;
  }
}

export function isAsExpected(probe: CommandStep, { exitCode, output }: CommandResult): boolean {
  return exitCode === probe.exitCode && output.includes(probe.outputIncludes);
}
