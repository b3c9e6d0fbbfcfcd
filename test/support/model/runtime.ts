import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { AgentRuntime } from "../../../src/agent/agent.ts";
import type { Profile } from "../../../src/config/config.ts";
import { fitCall, type Ledger } from "../../../src/core/budget.ts";
import { Fault } from "../../../src/core/fault.ts";
import { createRedactor } from "../../../src/core/redact.ts";
import { createModelClient } from "../../../src/model/client.ts";
import type { ModelSettings } from "../../../src/model/model-settings.ts";

/** A ledger with one cap, which lists what each attempt reserved and was charged. */
export function listingLedger(capUsd = 20): Ledger & { entries: { reserved: number; charged?: number }[] } {
  const entries = [];
  const settled = new EventEmitter().setMaxListeners(0);
  const spent = () => entries.reduce((sum, entry) => sum + (entry.charged ?? 0), 0);
  const held = () => entries.reduce((sum, entry) => sum + (entry.charged === undefined ? entry.reserved : 0), 0);
  return {
    entries,
    spentUsd: async () => spent(),
    async reserve(bound, signal) {
      const fit = fitCall(bound, [{ leftUsd: capUsd - spent(), reservedUsd: held() }]);
      if (fit.kind === "stop") throw new Fault("budget", "The budget is used up.", "Raise it.", { reach: "budget" });
      if (fit.kind === "wait") return once(settled, "settled", { signal }).then(() => this.reserve(bound, signal));
      const entry = { reserved: fit.usd, charged: undefined };
      entries.push(entry);
      const charge = async (usd) => {
        entry.charged = usd;
        settled.emit("settled");
      };
      return { maxTokens: fit.maxTokens, usd: fit.usd, charge };
    },
  };
}

/** All that `runAgent` needs, in memory, with the real model client. */
export function testRuntime(settings: ModelSettings, { capUsd = 20, secrets = [] } = {}) {
  const stored = new Map<string, Buffer>();
  const warnings: string[] = [];
  return {
    model: createModelClient(settings),
    ledger: listingLedger(capUsd),
    blobs: {
      async put(bytes) {
        const hash = createHash("sha256").update(bytes).digest("hex");
        stored.set(hash, Buffer.from(bytes));
        return hash;
      },
      get: async (hash) => stored.get(hash),
    },
    redact: createRedactor(secrets),
    hostEnv: process.env,
    warn: (note) => void warnings.push(note),
    warnings,
  } satisfies AgentRuntime & { warnings: string[] };
}

export function testProfile(overrides: Partial<Profile> = {}): Profile {
  return {
    name: "carpenter",
    description: "",
    source: "test",
    prompt: "You are a carpenter.",
    model: "sonnet",
    effort: "medium",
    tools: ["read", "write", "edit", "search", "glob", "shell", "browser"],
    mcpTools: { allow: [], deny: [] },
    mcpServers: [],
    writer: true,
    ...overrides,
  };
}
