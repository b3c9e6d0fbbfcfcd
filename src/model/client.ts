import type { Ledger, Usage } from "../core/budget.ts";
import { findModel, type Model } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { boundCall, lostCall, priceUsage, promptTokens } from "./cost.ts";
import type { ModelSettings } from "./model-settings.ts";
import { type Clock, createPatience, systemClock } from "./patience.ts";
import { type ModelRequest, type Reply, toParams, toReply } from "./request.ts";

export interface CallOptions {
  ledger: Ledger;
  signal: AbortSignal;
  /** After each attempt that was charged. */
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
    const waitAfter = createPatience(settings.patienceMs, clock);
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
        await reservation.settle(usage.costUsd);
        options.onUsage(usage);
        return toReply(outcome.message, promptTokens(outcome.message.usage));
      }
      await reservation.settle(outcome.failure.charged ? reservation.usd : 0);
      if (outcome.failure.charged) options.onUsage(lostCall(reservation.usd));
      signal.throwIfAborted();
      await waitAfter(outcome.failure, signal);
    }
  }

  return {
    resolve: (aliasOrId) => findModel(aliasOrId, settings).id,
    describe: (aliasOrId) => findModel(aliasOrId, settings),
    send,
  };
}
