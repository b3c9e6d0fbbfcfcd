export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for what is not JSON. A byte-order mark is dropped. */
export function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}

/** A copy of JSON data with each string replaced. `name` is the key that holds the string. */
export function mapStrings<Data>(data: Data, replace: (text: string, name: string) => string): Data {
  return JSON.parse(JSON.stringify(data, (name, value) => (typeof value === "string" ? replace(value, name) : value)));
}
