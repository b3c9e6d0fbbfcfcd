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
  headers: Record<string, string>;
  /** The operator's ids for `opus`, `sonnet` and `haiku`, over the defaults. */
  aliases: Record<string, string>;
  /** The operator's prices by model id, over the defaults. */
  prices: Record<string, Price>;
  /** How long an overloaded or unreachable API is waited for. */
  patienceMs: number;
}
