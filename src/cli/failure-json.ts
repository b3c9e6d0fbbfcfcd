import { constants } from "node:os";
import { CommanderError } from "commander";
import { Fault, messageOf, Stop } from "../core/fault.ts";
import { failureJson } from "../report/json.ts";
import { isStopHandler, STOP_SIGNALS } from "./local/stop-signal.ts";

type Reason = Parameters<typeof failureJson>[0];

/** Each command's usual fields, as they read when it has failed before it had a result. */
function fieldsOf(command: string | undefined, reason: Reason): object {
  const { message, remedy } = reason;
  switch (command) {
    case "run":
    case "review":
    case "resume":
      return { ...failureJson(reason), report: null };
    case "check": {
      const errors = [{ file: "orchestrate", message: [message, remedy].join(" ").trim() }];
      const commands = { install: null, check: null, test: null, dev: null };
      return { commands, agents: [], pipelines: [], rules: [], skills: [], errors, warnings: [] };
    }
    case "memory":
      return { lessons: [], checks: [] };
    case "inspect":
      return { findings: [], notes: [], report: null };
    case "doctor":
      return { ok: false, checks: [{ name: "settings", status: "failed", detail: message, fix: remedy }] };
    default:
      return {};
  }
}

function reasonOf(error: unknown): Reason {
  if (error instanceof Fault) return { code: error.code, message: error.message, remedy: error.remedy };
  if (error instanceof CommanderError) return { code: "usage", message: error.message.replace(/^error: /, "") };
  if (error === undefined) return { code: "interrupted", message: "The command was ended before it had a result." };
  return { code: error instanceof Stop ? error.kind : "unexpected", message: messageOf(error) };
}

/**
 * Makes sure that `--json` prints one document however the process fails: a wrong option, an error, a crash or a
 * signal. A command that has printed its own document gets no second one. Gives the function that notes an error.
 */
export function guaranteeJson(command: string | undefined): (error: unknown) => void {
  const { stdout } = process;
  const write = stdout.write.bind(stdout);
  let hasPrinted = false;
  let failure: unknown;
  const note = (error: unknown): void => {
    failure ??= error;
  };
  stdout.write = ((...args: Parameters<typeof write>): boolean => {
    hasPrinted = true;
    return write(...args);
  }) as typeof write;
  process.on("uncaughtExceptionMonitor", note);
  // Left to itself, a signal ends the process without an `exit` event.
  for (const name of STOP_SIGNALS) {
    process.on(name, () => process.listeners(name).some(isStopHandler) || process.exit(128 + constants.signals[name]));
  }
  process.on("exit", (status) => {
    if (hasPrinted || status === 0) return;
    const reason = reasonOf(failure);
    write(`${JSON.stringify({ status: "failed", ...fieldsOf(command, reason), reason }, null, 2)}\n`);
  });
  return note;
}
