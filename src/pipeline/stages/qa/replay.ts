import { Fault } from "../../../core/fault.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import type { Run } from "../../context.ts";
import { Walk } from "./walk.ts";

/** Lends a walk for replays that a stage can do without. False when the app or a command would not run. */
export async function tryReplays(run: Run, testbed: Testbed, replays: (walk: Walk) => Promise<void>): Promise<boolean> {
  const withApp = await testbed.hasApp();
  try {
    await testbed.withSession((session) => replays(new Walk({ testbed, session, withApp, blobs: run.host.blobs })));
    return true;
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "stage") throw error;
    return false;
  }
}
