import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Tool } from "../../../agent/agent.ts";
import { defineTool } from "../../../agent/tools/define.ts";
import { type Driver, type StepResult, withPerform } from "../../../browser/browser.ts";
import type { Blobs } from "../../../core/blobs.ts";
import { Fault } from "../../../core/fault.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import type { CommandStep, Step } from "../../../core/step.ts";
import type { CommandResult } from "../../../sandbox/sandbox.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import { type Filming, WalkCamera } from "./camera.ts";

const probeInput = z.object({ command: z.string(), output_includes: z.string(), exit_code: z.number().default(0) });

function commandStep({ command, output_includes, exit_code }: z.infer<typeof probeInput>): Step {
  return { action: "command", command, exitCode: exit_code, outputIncludes: output_includes };
}

export interface WalkOptions {
  testbed: Testbed;
  lease: AppLease;
  /** False for a library or a command line, whose probes run in a plain copy of the tree. */
  withApp: boolean;
  blobs: Blobs;
  /** With this, each criterion is filmed. */
  filming?: Filming;
  /** Called when a criterion has ended with all of its steps done. */
  onPassed?(criterion: CriterionResult): void;
}

/**
 * Performs steps for one criterion at a time, for the agent and for a replay alike. Each criterion starts from the
 * app's initial data, so that its steps give the same result whatever was done before them.
 */
export class Walk {
  readonly #options: WalkOptions;
  #current: CriterionResult | undefined;
  #dirty = false;
  #page: Driver | undefined;
  #camera: WalkCamera | undefined;
  /** A film takes most of a second to make, for which no other work waits. */
  readonly #storing = new Map<CriterionResult, Promise<unknown> | undefined>();
  /**
   * Where the recorded steps end that the agent may yet take back: an action that failed, and the steps skipped after
   * one.
   */
  #tentative: { failedAction?: number; skipped?: number } = {};
  /** The first assertion that failed, and whether the same assertion has passed since. */
  #failed: { step: Step; passedLater: boolean } | undefined;

  constructor(options: WalkOptions) {
    this.#options = options;
  }

  /** Ends the current criterion, and stops the app if the steps may have changed its data. */
  async reset(): Promise<void> {
    await this.end();
    await this.#undoWrites();
  }

  async #undoWrites(): Promise<void> {
    if (this.#dirty) await this.#options.lease.release();
    this.#dirty = false;
  }

  async begin(criterion: CriterionResult): Promise<void> {
    await this.end();
    await this.#undoWrites();
    await this.#storing.get(criterion);
    const { testbed, filming } = this.#options;
    this.#current = criterion;
    this.#camera = new WalkCamera(criterion.criterion, filming);
    const commit = testbed.commit();
    Object.assign(criterion, {
      status: "not-checked",
      note: "",
      steps: [],
      picture: undefined,
      film: undefined,
      commit,
    });
  }

  /** Waits until each criterion that has ended has its film. */
  async filmsStored(): Promise<void> {
    await Promise.all(this.#storing.values());
  }

  /** Ends the current criterion. */
  async end(): Promise<void> {
    const [criterion, camera, failed] = [this.#current, this.#camera, this.#failed];
    this.#current = this.#camera = this.#failed = undefined;
    this.#tentative = {};
    await this.#options.lease.closePage();
    this.#dirty ||= this.#page?.mayHaveWritten() ?? false;
    this.#page = undefined;
    if (!criterion) return;
    // An assertion that failed and then passed may have been too early for a slow machine. A replay tells.
    if (failed?.passedLater) return void (await this.replay(criterion));
    if (criterion.status === "passed") this.#options.onPassed?.(criterion);
    const { blobs } = this.#options;
    criterion.picture = await camera?.storePicture(blobs);
    const storing = camera?.storeFilm(blobs).then((film) => Object.assign(criterion, { film }));
    storing?.catch(() => undefined);
    this.#storing.set(criterion, storing);
  }

  /** Does a step and records it. A step that fails fails the criterion, unless the machine may be the cause. */
  async perform(step: Step): Promise<StepResult> {
    const criterion = this.#current;
    if (!criterion) return { ok: false, message: "Call `criterion` first, so that the step is recorded for it." };
    this.#dirty ||= step.action === "command";
    const result = await this.#execute(step);
    const asserts = step.action === "expect" || step.action === "command";
    this.#withdraw(criterion, result.ok || !asserts);
    if (result.inconclusive) {
      if (criterion.status !== "failed") Object.assign(criterion, { status: "not-checked", note: result.message });
      return result;
    }
    criterion.steps.push(step);
    const hadFailed = criterion.status === "failed";
    if (!result.ok && !asserts) this.#tentative.failedAction = criterion.steps.length - 1;
    else if (!result.ok) this.#failed ??= { step, passedLater: false };
    else if (this.#failed && isDeepStrictEqual(this.#failed.step, step)) this.#failed.passedLater = true;
    if (hadFailed) return result;
    if (!result.ok)
      Object.assign(criterion, { status: "failed", note: `Step ${criterion.steps.length}: ${result.message}` });
    else if (asserts) Object.assign(criterion, { status: "passed", note: "" });
    if (step.action !== "command") await this.#camera?.shoot(await this.#options.lease.driver(), step, result);
    return result;
  }

  /** Keeps a step that was not run because of a failure, so that the replay after a fix does the whole walk. */
  skip(step: Step): void {
    const steps = this.#current?.status === "failed" ? this.#current.steps : undefined;
    if (!steps) return;
    this.#tentative.skipped ??= steps.length;
    steps.push(step);
  }

  /** An agent that goes on does the skipped steps itself, and by another action corrects the one that failed. */
  #withdraw(criterion: CriterionResult, corrects: boolean): void {
    const { failedAction, skipped } = this.#tentative;
    const isCorrected =
      corrects && failedAction !== undefined && failedAction === (skipped ?? criterion.steps.length) - 1;
    criterion.steps.splice(isCorrected ? failedAction : (skipped ?? criterion.steps.length));
    this.#tentative = {};
    if (!isCorrected || this.#failed) return;
    Object.assign(criterion, { status: "not-checked", note: "" });
    this.#camera?.dropFailure();
  }

  /** Runs a criterion's recorded steps again. If one can no longer be done, its assertions have not held. */
  async replay(criterion: CriterionResult, isRetry = false): Promise<{ stoppedAt?: Step; timedOut?: boolean }> {
    const { steps, status, note } = criterion;
    let stopped: { step: Step; result: StepResult } | undefined;
    await this.begin(criterion);
    for (const [index, step] of steps.entries()) {
      const result = await this.perform(step);
      if (result.ok) continue;
      Object.assign(criterion, { status: "failed", note: `Step ${index + 1}: ${result.message}` });
      stopped = { step, result };
      break;
    }
    await this.end();
    criterion.steps = steps;
    // A page that hangs twice in a row is the app's fault, and no longer the machine's.
    if (stopped?.result.inconclusive && !isRetry) return this.replay(Object.assign(criterion, { status, note }), true);
    if (criterion.status === "passed") criterion.note = status === "passed" ? note : "Its steps pass when replayed.";
    return { stoppedAt: stopped?.step, timedOut: stopped?.result.inconclusive };
  }

  async #execute(step: Step): Promise<StepResult> {
    const { testbed, lease, withApp } = this.#options;
    if (step.action !== "command") {
      this.#page = await lease.driver();
      return this.#page.perform(step);
    }
    const app = withApp ? await lease.app() : undefined;
    const env = app && { APP_URL: app.url.replace(/\/$/, "") };
    const result = await testbed.runner.execute(app?.tree ?? (await lease.tree()), step.command, { env });
    const ok = isAsExpected(step, result);
    const expected = ok ? "As expected" : `Expected status ${step.exitCode} and "${step.outputIncludes}"`;
    return { ok, message: `${expected}: \`${step.command}\` ${result.ending}.\n${excerpt(result.output, 4000)}` };
  }

  /** The page for the agent's browser tools, whose steps are recorded. */
  async driver(): Promise<Driver> {
    const page = withPerform(await this.#options.lease.driver(), (step) => this.perform(step));
    return { ...page, skip: (step) => this.skip(step), close: () => this.end() };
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
      schema: probeInput,
      ordered: true,
      run: async (input) => {
        const { ok, message } = await this.perform(commandStep(input));
        return { content: message, isError: !ok };
      },
    });
    const skipProbe = async (input: unknown): Promise<void> => {
      const { data } = probeInput.safeParse(input);
      if (data) this.skip(commandStep(data));
    };
    return [{ ...begin, startsWalk: true }, ...(mayProbe ? [{ ...probe, skip: skipProbe }] : [])];
  }
}

/** Lends a walk for replays that a stage can do without. Returns false if the app or a command would not run. */
export async function tryReplays(
  testbed: Testbed,
  blobs: Blobs,
  replays: (walk: Walk) => Promise<void>,
  filming?: Filming,
): Promise<boolean> {
  const withApp = await testbed.installer.hasApp();
  try {
    await testbed.apps.lease((lease) => replays(new Walk({ testbed, lease, withApp, blobs, filming })));
    return true;
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "stage") throw error;
    return false;
  }
}

export function isAsExpected(probe: CommandStep, { exitCode, output }: CommandResult): boolean {
  return exitCode === probe.exitCode && output.includes(probe.outputIncludes);
}
