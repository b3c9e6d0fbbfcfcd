import { posix } from "node:path";
import { PassThrough } from "node:stream";
import { sha256 } from "../../../core/digest.ts";
import { type BaseResult, failsOnBase } from "../../../core/evidence.ts";
import { Fault } from "../../../core/fault.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import type { CommandStep, Step } from "../../../core/step.ts";
import { type AppLease, isStartFault } from "../../../testbed/apps.ts";
import { layOver, type OverlayFile, type Testbed } from "../../../testbed/testbed.ts";
import { onlyRunsTests } from "../../../toolchain/test-commands.ts";
import { Change } from "../../checks/change.ts";
import type { Uses } from "../../context.ts";
import { isAsExpected, Walk } from "./walk.ts";

type Context = Uses<"run" | "report" | "tree" | "testbeds" | "blobs">;

/** Replays each criterion on the base as soon as it has passed, while the agent goes on to the next. */
export class EarlyReplays {
  readonly #context: Context;
  readonly #withApp: boolean;
  #walks: PassThrough | undefined;
  #done: Promise<unknown> | undefined;

  constructor(context: Context, withApp: boolean) {
    this.#context = context;
    this.#withApp = withApp;
  }

  add(walk: CriterionResult): void {
    const { run, testbeds } = this.#context;
    if (!testbeds.mayOverlap || !run.record.plan?.criteria.includes(walk.criterion)) return;
    if (!this.#walks) {
      this.#walks = new PassThrough({ objectMode: true });
      // The base remembers each result, so `compareWithBase` meets any error again.
      this.#done = this.#replay(this.#walks.iterator()).catch(() => undefined);
    }
    this.#walks.write(structuredClone(walk));
  }

  /** Waits for the walks that were added. */
  async end(): Promise<void> {
    this.#walks?.end();
    this.#walks = undefined;
    await this.#done;
  }

  async #replay(walks: AsyncIterator<CriterionResult, void>): Promise<void> {
    const { run, testbeds } = this.#context;
    await withReplayer(this.#context, await testbeds.at(run.comparedWith()), this.#withApp, async (replay, lease) => {
      for (;;) {
        const { value: walk } = await lease.idleUntil(walks.next());
        if (!walk) return;
        await replay(walk);
      }
    });
  }
}

/** Replays on the base the steps that pass on the head, and records how each walk came out there. */
export async function compareWithBase(context: Context, lease: AppLease, withApp: boolean): Promise<void> {
  const { run, report, tree, testbeds } = context;
  const { plan, git } = run.record;
  const walks = report.stage.criteria.filter(
    ({ criterion, status }) => status === "passed" && plan?.criteria.includes(criterion),
  );
  if (walks.length === 0) return;
  // Probes are tried on the head again below, which needs its ports.
  await lease.release();
  report.activity("replaying the steps on the base");
  const change = await Change.since(tree, run.comparedWith());
  for (const [walk, result] of await replayOn(context, change, walks, withApp)) walk.onBase = result;

  const earlier = walks.filter(
    ({ criterion, onBase }) => onBase?.outcome === "passes" && !plan?.stays?.includes(criterion),
  );
  if (git.base && git.base !== change.since && earlier.length > 0) {
    for (const [{ onBase }, result] of await replayOn(context, await change.from(git.base), earlier, withApp)) {
      if (onBase) onBase.provesEarlierWork = failsOnBase(result);
    }
  }
  // A chore that adds no function may well be about the text of the code, such as a name.
  if (plan?.kind === "chore" && !(await change.addsFunctionTo())) return;
  for (const walk of walks.filter(({ onBase }) => onBase && failsOnBase(onBase))) {
    // The steps that pass on the base show nothing of the change, whatever they call.
    walk.runsChange = await runsChange(testbeds.head, change, walk.steps.slice((walk.onBase?.step ?? 1) - 1));
  }
}

type Replay = (walk: CriterionResult) => Promise<Omit<BaseResult, "commit">>;

/** Lends a function that replays a walk on an earlier commit, unless that has been done before. */
async function withReplayer(
  { run, blobs }: Context,
  base: Testbed,
  headHasApp: boolean,
  use: (replay: Replay, lease: AppLease) => Promise<void>,
): Promise<void> {
  const withApp = headHasApp && (await base.installer.hasApp());
  await base.apps.lease((lease) => {
    const replayer = new Walk({ testbed: base, lease, withApp, blobs });
    const replay: Replay = (walk) =>
      base.once(`replay ${JSON.stringify(walk.steps)}`, () =>
        replayOnce(base, replayer, walk).catch((error: unknown) => whenBaseIsDown(error, run.record.plan?.mendsSetup)),
      );
    return use(replay, lease);
  });
}

async function replayOn(
  context: Context,
  change: Change,
  walks: readonly CriterionResult[],
  headHasApp: boolean,
): Promise<Map<CriterionResult, BaseResult>> {
  const base = await context.testbeds.at(change.since);
  const results = new Map<CriterionResult, BaseResult>();
  await withReplayer(context, base, headHasApp, async (replay) => {
    for (const walk of walks) results.set(walk, { commit: change.since, ...(await replay(walk)) });
  });
  for (const [{ steps }, result] of results) {
    if (result.outcome !== "fails" || !(await passesWithNewTests(base, change, steps))) continue;
    Object.assign(result, { outcome: "passes", note: "It fails there only for want of the new test files." });
  }
  return results;
}

async function replayOnce(base: Testbed, replayer: Walk, walk: CriterionResult): Promise<Omit<BaseResult, "commit">> {
  const broken = await base.installer.install();
  if (broken) throw broken;
  const copy = structuredClone(walk);
  const { stoppedAt, timedOut } = await replayer.replay(copy);
  if (!stoppedAt) return { outcome: "passes", note: "" };
  if (timedOut) return { outcome: "not-run", note: copy.note };
  const step = copy.steps.indexOf(stoppedAt) + 1;
  return { outcome: "fails", step, note: copy.note.replace(":", ` of ${copy.steps.length}:`).slice(0, 620) };
}

/** A base that does not install or start proves nothing, unless making it do so is the task. */
function whenBaseIsDown(error: unknown, isTheTask = false): Omit<BaseResult, "commit"> {
  if (!(error instanceof Fault) || error.reach !== "stage") throw error;
  if (error.code === "no-app") return { outcome: "fails", step: 1, note: "Step 1: the base has no app." };
  return { outcome: isTheTask && isStartFault(error) ? "fails" : "not-run", note: error.message };
}

/** The steps, if all of them are commands that do without the running app. */
function plainProbes(steps: readonly Step[]): CommandStep[] | undefined {
  const probes = steps
    .filter((step) => step.action === "command")
    .filter(({ command }) => !command.includes("APP_URL"));
  return probes.length === steps.length ? probes : undefined;
}

function passWith(testbed: Testbed, probes: readonly CommandStep[], files: readonly OverlayFile[]): Promise<boolean> {
  return testbed.once(`probes ${sha256(JSON.stringify([probes, files]))}`, () =>
    testbed.apps.lease(async (lease) => {
      const tree = await layOver(await lease.tree(), files, testbed.runner);
      for (const probe of probes)
        if (!isAsExpected(probe, await testbed.runner.execute(tree, probe.command))) return false;
      return true;
    }),
  );
}

/** A probe that runs a new test fails on the base whatever that test asserts, so it is given the test files there. */
async function passesWithNewTests(base: Testbed, change: Change, steps: readonly Step[]): Promise<boolean> {
  const [probes, files] = [plainProbes(steps), await change.testFiles()];
  // When the tests are the whole change, they are what the criterion is about.
  if (!probes || files.length === 0 || change.files.every(({ path }) => files.some((file) => file.path === path)))
    return false;
  const { test } = await base.installer.commands();
  const runsTests = ({ command }: CommandStep): boolean =>
    onlyRunsTests(command, test) || files.some(({ path }) => command.includes(posix.basename(path)));
  return probes.some(runsTests) && passWith(base, probes, files);
}

/**
 * False for probes that tell the head from the base by the text or the names of the changed code alone, as `grep` and
 * `typeof` do: they pass with a throw in each changed function, and fail with those files as they were.
 */
async function runsChange(head: Testbed, change: Change, steps: readonly Step[]): Promise<boolean | undefined> {
  const probes = plainProbes(steps);
  if (!probes) return true;
  const { tripped, reverted } = await change.tripwires();
  if (tripped.length === 0) return undefined;
  if (!(await passWith(head, probes, tripped))) return true;
  return (await passWith(head, probes, reverted)) ? undefined : false;
}
