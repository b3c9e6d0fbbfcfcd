import type { Ledger } from "../../core/budget.ts";
import { Fault } from "../../core/fault.ts";
import { ALIASES } from "../../model/catalog.ts";
import { createModelClient, type ModelClient } from "../../model/client.ts";
import { type ModelSettings, providerOf } from "../../model/model-settings.ts";
import { type Check, check, failed, ok, type Result, skipped } from "./check.ts";

const MOST_TOKENS = 16;
const ANSWER_MS = 90_000;

const UNCAPPED: Ledger = {
  reserve: () => Promise.resolve({ maxTokens: MOST_TOKENS, usd: 0, charge: () => Promise.resolve() }),
  spentUsd: () => Promise.resolve(0),
};

/**
 * A real message to each model: a list of models shows no spend limit or retention rule, and a gateway may have none.
 */
export async function* checkModels(settings: ModelSettings): AsyncGenerator<Check> {
  const client = createModelClient({ ...settings, retryForMs: 0 });
  let keyFailed = false;
  for (const alias of ALIASES) {
    yield await check(`model ${alias}`, async () => {
      if (keyFailed) return skipped("It needs the key.");
      return sendTestMessage(client, alias, settings).catch((error: unknown) => {
        keyFailed = error instanceof Fault && error.code === "model-key";
        throw error;
      });
    });
  }
}

async function sendTestMessage(client: ModelClient, alias: string, settings: ModelSettings): Promise<Result> {
  const { title, address } = providerOf(settings);
  const id = client.resolve(alias);
  const signal = AbortSignal.timeout(ANSWER_MS);
  try {
    await client.send(
      {
        model: alias,
        system: "This is a test of the connection.",
        messages: [{ role: "user", content: [{ type: "text", text: "Say OK." }] }],
        tools: [],
        effort: "low",
        maxTokens: MOST_TOKENS,
        sharedBlocks: [],
      },
      { ledger: UNCAPPED, signal, onUsage: () => {} },
    );
  } catch (error) {
    if (!signal.aborted) throw error;
    return failed(`${id} did not answer in ${ANSWER_MS / 1000} s.`, `Check the network and ${address}.`);
  }
  const where = settings.cloud?.region ? ` in ${settings.cloud.region}` : "";
  return ok(settings.cloud ? `${id} answered on ${title}${where}` : `${id} answered`);
}
