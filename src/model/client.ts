import type Anthropic from "@anthropic-ai/sdk";
import type { Ledger, Usage } from "../core/budget.ts";
import { Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import { findModel, type Model } from "./catalog.ts";
import type { Attempt, Connection } from "./connection.ts";
import { boundCall, lostCall, priceFactor, priceUsage, promptTokens } from "./cost.ts";
import type { Failure } from "./failure.ts";
import { type ModelSettings, providerOf } from "./model-settings.ts";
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
const MAX_LOST_CALLS = 5;

/** Waits after a failed attempt of one call, or throws when it is time to give up. */
type RetryPolicy = (failure: Failure, signal: AbortSignal) => Promise<void>;

function createRetryPolicy(settings: ModelSettings, clock: Clock): RetryPolicy {
  let since: number | undefined;
  let failures = 0;
  let lost = 0;
  return async (failure, signal) => {
    if (failure.fault) throw failure.fault;
    since ??= clock.now();
    failures += 1;
    if (failure.used === "unknown") lost += 1;
    const waitedMs = clock.now() - since;
    const leftMs = settings.retryForMs - waitedMs;
    if (leftMs <= (failure.retryAfterMs ?? 0) || lost >= MAX_LOST_CALLS) {
      const tries = failures === 1 ? "1 attempt" : `${failures} attempts`;
      throw new Fault(
        "model-unavailable",
        `${providerOf(settings).title} gave no complete reply to ${tries} in ${Math.round(waitedMs / 1000)} s (${failure.cause}).`,
        `Check the provider's status, the account's rate limits and ${providerOf(settings).address}, then resume.`,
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
  onWaiting?(): void;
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
  // Only a reply shows whether the workspace runs a model in one region, which costs more.
  const lastUsage = new Map<string, Anthropic.Usage>();

  async function send(request: ModelRequest, options: CallOptions): Promise<Reply> {
    const { ledger, signal } = options;
    const model = findModel(request.model, settings);
    // Loading the SDK takes a while, and most commands never call a model.
    connection ??= import("./connection.ts").then(({ connect }) => connect(settings));
    const attempt = await connection;
    const bound = await boundCall(request, model, priceFactor(model, lastUsage.get(model.id)));
    const retryPolicy = createRetryPolicy(settings, clock);
    for (;;) {
      signal.throwIfAborted();
      const reservation = await ledger.reserve(bound, signal).catch((error: unknown) => {
        throw signal.aborted ? signal.reason : error;
      });
      options.onWaiting?.();
      const outcome: Attempt = signal.aborted
        ? { failure: { cause: "aborted" } }
        : await attempt(toParams(request, model, reservation.maxTokens), signal, options.onStreaming);
      const used = "message" in outcome ? outcome.message.usage : outcome.failure.used;
      const usage = used === "unknown" ? lostCall(reservation.usd) : used && priceUsage(used, model);
      await reservation.charge(usage?.costUsd ?? 0);
      if (usage) options.onUsage(usage);
      if ("message" in outcome) {
        lastUsage.set(model.id, outcome.message.usage);
        return toReply(outcome.message, promptTokens(outcome.message.usage));
      }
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
