/**
 * Who a fault stops. `agent`: one conversation, and the stage may go on without it. `stage`: the stage cannot do its
 * job. `run`: nothing more can be done until a person acts. `budget`: as `run`, but the run ends partial.
 */
export type FaultReach = "agent" | "stage" | "run" | "budget";

export interface FaultOptions {
  /** Defaults to `stage`. */
  reach?: FaultReach;
  /** Output that explains the fault, such as the end of a server's log. */
  log?: string;
  cause?: unknown;
}

/** An expected kind of failure: the message names the cause, the remedy names the cure. Branch on `code`. */
export class Fault extends Error {
  readonly code: string;
  readonly remedy: string;
  readonly reach: FaultReach;
  readonly log: string | undefined;

  constructor(code: string, message: string, remedy: string, options: FaultOptions = {}) {
    super(message, { cause: options.cause });
    this.name = "Fault";
    this.code = code;
    this.remedy = remedy;
    this.reach = options.reach ?? "stage";
    this.log = options.log;
  }
}

/**
 * The reason on a run's `AbortSignal`. `cancelled` and `time-limit` end the run. `handed-back` (shutdown, or the lease
 * went to another worker) leaves it as last saved, for whoever takes it next.
 */
export class Stop extends Error {
  readonly kind: "cancelled" | "time-limit" | "handed-back";

  constructor(kind: Stop["kind"], message: string) {
    super(message);
    this.name = "Stop";
    this.kind = kind;
  }
}

export function messageOf(error: unknown): string {
  return typeof error === "object" && error !== null && "message" in error ? String(error.message) : String(error);
}

/** The code of a system's, a driver's or our own error, or the empty text. */
export function codeOf(error: unknown): string {
  return typeof error === "object" && error !== null && "code" in error ? String(error.code) : "";
}

/** Nothing more can be done in the run, so neither an agent nor a stage may deal with it. */
export function stopsRun(error: unknown): boolean {
  return error instanceof Stop || (error instanceof Fault && (error.reach === "run" || error.reach === "budget"));
}

/** For work that had to come to its end even though some of it failed. */
export function throwFirstFailure(outcomes: readonly PromiseSettledResult<unknown>[]): void {
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

/** For `catch` after a look at a file: gives undefined if it is not there, and throws any other error again. */
export function unlessAbsent(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
}
