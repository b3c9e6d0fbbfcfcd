import { Fault } from "../../core/fault.ts";
import { type AppSession, isStartFault } from "../../testbed/apps.ts";
import type { Testbed } from "../../testbed/testbed.ts";
import { announce, type Run, type StageRun } from "../context.ts";
import { reconcile } from "../findings/report.ts";
import { faultFinding } from "./commands.ts";

const APP_KEY = "command:app";

/** Starts the app and stops it again, and gives the fault that kept it from starting, if any. */
export async function tryApp(testbed: Testbed, signal?: AbortSignal): Promise<Fault | undefined> {
  try {
    await testbed.withSession((session) => session.app(), signal);
    return undefined;
  } catch (error) {
    if (isStartFault(error)) return error;
    throw error;
  }
}

async function baseStarts(run: Run): Promise<boolean> {
  const base = await run.baseTestbed();
  // A base without an app cannot be what broke it.
  return base.once("starts", async () => !(await base.hasApp()) || (await tryApp(base)) === undefined);
}

/**
 * Starts the head's app. If the change broke it, that becomes a finding and the result is false. If the base does not
 * start either, no fix round would help, and the fault is thrown.
 */
export async function startForCheck(at: StageRun, session: AppSession): Promise<boolean> {
  announce(at, "starting the app");
  const fault = await session.app().then(
    () => undefined,
    (error: unknown) => {
      if (isStartFault(error)) return error;
      throw error;
    },
  );
  if (fault && !at.run.record.plan?.mendsSetup && !(await baseStarts(at.run))) {
    const message = `${fault.message} It does not start on the base either.`;
    throw new Fault(fault.code, message, fault.remedy, { log: fault.log, cause: fault });
  }
  const drafts = fault ? [{ ...faultFinding(at, APP_KEY, "The app does not start", fault), remedy: fault.remedy }] : [];
  reconcile(at, drafts, (finding) => finding.key === APP_KEY);
  return fault === undefined;
}
