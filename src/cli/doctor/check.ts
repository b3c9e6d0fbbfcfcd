import { Fault, messageOf } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";

/** A public format: fields may be added, and none may change. Only `failed` changes the exit status. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
  fix?: string;
}

export type Result = Omit<Check, "name">;

export function ok(detail: string): Result {
  return { status: "ok", detail };
}

export function warning(detail: string, fix: string): Result {
  return { status: "warning", detail, fix };
}

export function failed(detail: string, fix: string): Result {
  return { status: "failed", detail, fix };
}

export function skipped(detail: string): Result {
  return { status: "skipped", detail };
}

export function failureOf(error: unknown): Result {
  if (!(error instanceof Fault)) return failed(messageOf(error), "Fix that, and run `orchestrate doctor` again.");
  // These remedies were written for a run that stopped.
  return failed(error.message, error.remedy.replace(/,? then resume\.$/, "."));
}

/** Runs one check. An error becomes its result, so that the other checks still run. */
export async function check(name: string, work: () => Promise<Result> | Result): Promise<Check> {
  try {
    return { name, ...(await work()) };
  } catch (error) {
    return { name, ...failureOf(error) };
  }
}

export function redactedCheck(result: Check, redact: Redact): Check {
  return { ...result, detail: redact(result.detail), fix: result.fix && redact(result.fix) };
}

export function checkLines({ name, status, detail, fix }: Check): string {
  const start = `${(status === "failed" ? "FAILED" : status).padEnd(9)}${name.padEnd(15)}`;
  const cure = fix ? `${" ".repeat(start.length)}Fix: ${fix}\n` : "";
  return `${start}${detail.replace(/\s*\n\s*/g, " ")}\n${cure}`;
}
