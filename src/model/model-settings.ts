import { Fault } from "../core/fault.ts";

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
  cacheRead: number;
}

export interface ModelSettings {
  apiKey?: string;
  authToken?: string;
  baseUrl?: string;
  /** Needed with a key that can act in several workspaces. */
  workspaceId?: string;
  headers: Record<string, string>;
  /** The operator's ids for `opus`, `sonnet` and `haiku`, over the defaults. */
  aliases: Record<string, string>;
  /** The operator's prices by model id, over the defaults. */
  prices: Record<string, Price>;
  /** How long an overloaded or unreachable API is waited for. */
  retryForMs: number;
}

/** A gateway may need no key, so only the public API's lack of one is known before a call. */
export function requireCredential({ apiKey, authToken, baseUrl, headers }: ModelSettings): void {
  if (apiKey || authToken || baseUrl || Object.keys(headers).length > 0) return;
  const remedy = "Set ANTHROPIC_API_KEY, or ANTHROPIC_BASE_URL and ANTHROPIC_AUTH_TOKEN for a gateway.";
  throw new Fault("model-key", "There is no key for the model API.", remedy, { reach: "run" });
}
