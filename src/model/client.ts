import type { Ledger, Usage } from "../core/budget.ts";
import { Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import { findModel, type Model } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { boundCall, lostCall, priceUsage, promptTokens } from "./cost.ts";
import type { Failure } from "./failure.ts";
import type { ModelSettings } from "./model-settings.ts";
import { type ModelRequest, type Reply, toParams, toReply } from "./request.ts";

export interface Clock {
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

const systemClock: Clock = {
  now: () => performance.now(),
  sleep: wait,
};

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 30_000;
/** A cut stream costs a whole reservation, so a gateway that cuts every stream must not be tried for long. */
const CHARGED_FAILURES = 5;

/** Waits after a failed attempt of one call, or throws when it is time to give up. */
type RetryPolicy = (failure: Failure, signal: AbortSignal) => Promise<void>;

function createRetryPolicy(retryForMs: number, clock: Clock): RetryPolicy {
  let since: number | undefined;
  let failures = 0;
  let charged = 0;
  return async (failure, signal) => {
    if (failure.fault) throw failure.fault;
    since ??= clock.now();
    failures += 1;
    if (failure.charged) charged += 1;
    const waitedMs = clock.now() - since;
    const leftMs = retryForMs - waitedMs;
    if (leftMs <= (failure.retryAfterMs ?? 0) || charged >= CHARGED_FAILURES) {
      const tries = failures === 1 ? "1 attempt" : `${failures} attempts`;
      throw new Fault(
        "model-unavailable",
        `The model API gave no complete reply to ${tries} in ${Math.round(waitedMs / 1000)} s (${failure.cause}).`,
        "Check the provider's status, the account's rate limits and ANTHROPIC_BASE_URL, then resume.",
        { reach: "run" },
      );
    }
    const backoffMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (failures - 1)) * (1 - Math.random() / 4);
    await clock.sleep(failure.retryAfterMs ?? Math.min(backoffMs, leftMs), signal);
  };
}

export interface CallOptions {
  ledger: Ledger;
  signal: AbortSignal;
  /** Called after each attempt that was charged. */
  onUsage(usage: Usage): void;
  onStreaming?(): void;
}

export interface ModelClient {
  /** The id that is sent to the API. Throws a `Fault` when the model has no price. */
  resolve(aliasOrId: string): string;
  describe(aliasOrId: string): Model;
  /** One reply, paid for from the ledger, after as many attempts as it takes. An abort rejects with its reason. */
  send(request: ModelRequest, options: CallOptions): Promise<Reply>;
}

export function createModelClient(settings: ModelSettings, clock: Clock = systemClock): ModelClient {
  let connection: Promise<Connection> | undefined;

  async function send(request: ModelRequest, options: CallOptions): Promise<Reply> {
    const { ledger, signal } = options;
    const model = findModel(request.model, settings);
    // Loading the SDK takes a while, and most commands never call a model.
    connection ??= import("./connection.ts").then(({ connect }) => connect(settings));
    const attempt = await connection;
    const bound = await boundCall(request, model);
    const retryPolicy = createRetryPolicy(settings.retryForMs, clock);
    for (;;) {
      signal.throwIfAborted();
      const reservation = await ledger.reserve(bound, signal).catch((error: unknown) => {
        throw signal.aborted ? signal.reason : error;
      });
      const outcome = signal.aborted
        ? { failure: { cause: "aborted", charged: false } }
        : await attempt(toParams(request, model, reservation.maxTokens), signal, options.onStreaming);
      if ("message" in outcome) {
        const usage = priceUsage(outcome.message.usage, model, request.cacheTtl);
        await reservation.charge(usage.costUsd);
        options.onUsage(usage);
        return toReply(outcome.message, promptTokens(outcome.message.usage));
      }
      await reservation.charge(outcome.failure.charged ? reservation.usd : 0);
      if (outcome.failure.charged) options.onUsage(lostCall(reservation.usd));
      signal.throwIfAborted();
      await retryPolicy(outcome.failure, signal);
    }
  }

  return {
    resolve: (aliasOrId) => findModel(aliasOrId, settings).id,
    describe: (aliasOrId) => findModel(aliasOrId, settings),
    send,
  };
}
