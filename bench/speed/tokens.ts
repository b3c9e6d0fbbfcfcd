import type { RecordedRequest } from "../../test/support/model/index.ts";
import { sum } from "./figures.ts";

/** Cached or not. */
export function inputTokens(requests: readonly RecordedRequest[]): number {
  return sum(
    requests.map(({ usage }) => usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens),
  );
}
