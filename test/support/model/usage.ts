import { blocksOf, canonical, isThinking, positionsOf, sha } from "./wire.ts";

const BYTES_PER_TOKEN = 4;
const TOOL_PREAMBLE = 350;
const LOOK_BACK = 20;
const LIFE_MS = { "5m": 300_000, "1h": 3_600_000 };

export function tokensOf(block, images = new Map()): number {
  if (isThinking(block)) return 0;
  if (block.type === "tool_result")
    return blocksOf(block.content).reduce((sum, inner) => sum + tokensOf(inner, images), 8);
  if (block.type === "image") {
    const { width, height } = images.get(block);
    return Math.min(4784, Math.ceil(width / 28) * Math.ceil(height / 28));
  }
  return Math.ceil(Buffer.byteLength(block.type === "text" ? block.text : canonical(block)) / BYTES_PER_TOKEN);
}

/** For each block: the cache key of the prefix that ends with it, that prefix's tokens, and its marker's lifetime. */
function prefixesOf(body, images) {
  const messageSettings = canonical([body.thinking, body.output_config, body.tool_choice]);
  const positions = positionsOf(body);
  let key = body.model;
  let tokens = body.tools?.length ? TOOL_PREAMBLE : 0;
  return positions.map(({ part, block }, at) => {
    key = sha(`${key}${part}${["tools", "system"].includes(part) ? "" : messageSettings}${canonical(block)}`);
    tokens += tokensOf(block, images);
    const marker = block.cache_control ?? (at === positions.length - 1 ? body.cache_control : undefined);
    return { key, tokens, at, ttl: marker && (marker.ttl ?? "5m") };
  });
}

/** The prompt cache: exact prefixes, written at breakpoints, and found again up to 20 blocks before one. */
export function createCache(now: () => number) {
  const entries = new Map<string, { until: number; lifeMs: number }>();
  const keep = (key, lifeMs) => entries.set(key, { until: now() + lifeMs, lifeMs });

  return (body, rules, images) => {
    const prefixes = prefixesOf(body, images);
    const breakpoints = prefixes.filter(({ ttl, tokens }) => ttl && tokens >= rules.cacheMinimum);
    const hits = prefixes.filter(
      ({ key, at }) =>
        entries.get(key)?.until > now() && breakpoints.some((end) => at <= end.at && at > end.at - LOOK_BACK),
    );
    const read = hits.at(-1)?.tokens ?? 0;
    const upTo = (points) => Math.max(read, ...points.map(({ tokens }) => tokens));
    const forAnHour = upTo(breakpoints.filter(({ ttl }) => ttl === "1h"));
    const cached = upTo(breakpoints);
    const total = prefixes.at(-1).tokens + 3;
    return {
      total,
      usage: {
        input_tokens: total - cached,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: cached - read,
        cache_creation: { ephemeral_1h_input_tokens: forAnHour - read, ephemeral_5m_input_tokens: cached - forAnHour },
      },
      /** Entries can be read only once the response has begun. */
      store() {
        for (const { key } of hits) keep(key, entries.get(key).lifeMs);
        for (const { key, ttl } of breakpoints) keep(key, LIFE_MS[ttl]);
      },
    };
  };
}
