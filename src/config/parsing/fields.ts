import { z } from "zod";
import { isRecord } from "../../core/json.ts";
import type { Problem } from "../config.ts";
import { FILE_LIMITS } from "../locations.ts";
import type { Parsed } from "./document.ts";
import { nearestName, quote, suggest } from "./problem.ts";

export function toBoolean(value: unknown): unknown {
  const [word, truth] = (typeof value === "string" && /^(?:(true|yes|on)|false|no|off)$/i.exec(value.trim())) || [];
  return word === undefined ? value : truth !== undefined;
}

function toNumber(value: unknown): unknown {
  const digits = typeof value === "string" ? /^\$?([+-]?(\d+\.?\d*|\.\d+))$/.exec(value.trim())?.[1] : undefined;
  return digits === undefined ? value : Number(digits);
}

/** Field types that take a value as people write it. YAML's scalars arrive as text. */
export const flag = z.preprocess(toBoolean, z.boolean());
export const text = z.string().trim().min(1);
export const amount = z.preprocess(toNumber, z.number().positive());
export const nonNegative = z.preprocess(toNumber, z.number().min(0));
export const textMap = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

export function count(min: number, max: number): z.ZodType<number> {
  return z.preprocess(toNumber, z.int().min(min).max(max));
}

export function choice<const Value extends string>(values: readonly Value[]): z.ZodType<Value> {
  return z.preprocess((value) => (typeof value === "string" ? value.trim().toLowerCase() : value), z.enum(values));
}

/** A list, or its only item. */
export function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
}

/** A list, or its items with commas between them. */
export function commaList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  const split = (value: unknown): unknown[] =>
    typeof value === "string" ? value.split(",").filter((part) => part.trim() !== "") : [value];
  return z.preprocess((value) => (Array.isArray(value) ? value : split(value)), z.array(item));
}

function shapeOf(schema: unknown): z.ZodRawShape {
  if (schema instanceof z.ZodPrefault) return shapeOf(schema.unwrap());
  return schema instanceof z.ZodObject ? schema.shape : {};
}

function unknownKey(key: string, schema: unknown): string {
  const shape = shapeOf(schema);
  const lead = `${quote(key)} is not a known key.`;
  const [section] = Object.entries(shape).find(([, inner]) => Object.hasOwn(shapeOf(inner), key)) ?? [];
  if (section) return `${lead} It belongs under ${quote(section)}, indented.`;
  if (nearestName(key, Object.keys(shape))) return `${lead} ${suggest(key, Object.keys(shape))}`;
  const nested = Object.entries(shape).flatMap(([name, inner]) =>
    Object.keys(shapeOf(inner)).map((leaf) => `${name}.${leaf}`),
  );
  const [outer, inner] = nearestName(key, nested)?.split(".") ?? [];
  if (inner) return `${lead} Did you mean ${quote(inner)}, indented under ${quote(outer)}?`;
  return `${lead} ${suggest(key, Object.keys(shape))}`;
}

const EXPECTED: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number, such as 5",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
  record: "keys with values",
};

function found(input: unknown): string {
  if (Array.isArray(input)) return "a list";
  return isRecord(input) ? "keys with values" : quote(input);
}

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys
        .slice(0, FILE_LIMITS.problems)
        .map((key) => unknownKey(key, issue.inst))
        .join("\n");
    case "invalid_type": {
      const expected = EXPECTED[issue.expected] ?? issue.expected;
      if (issue.input === undefined) return "is missing. Add it.";
      const cure =
        issue.expected === "string" && isRecord(issue.input) ? ' Put quotes around text that holds ": ".' : "";
      return `must be ${expected}, not ${found(issue.input)}.${cure}`;
    }
    case "invalid_value":
      return `cannot be ${found(issue.input)}. ${suggest(String(issue.input), issue.values.map(String))}`;
    case "invalid_union":
      return `must be text, not ${found(issue.input)}.`;
    case "too_big":
      if (issue.origin === "array") return `has more than the limit of ${issue.maximum} entries. Remove some.`;
      return `is ${issue.input}, but can be at most ${issue.maximum}.`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return "is empty. Give it a value.";
      return `is ${issue.input}, but must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    default:
      return undefined;
  }
}

/** Checks a file's content, with a problem for each fault. A schema's own messages follow the key's name. */
export function validate<Value>(
  schema: z.ZodType<Value>,
  parsed: Parsed,
): { value: Value; invalid?: undefined } | { value?: undefined; invalid: Problem[] } {
  const result = schema.safeParse(parsed.value ?? {}, { error: describe });
  if (result.success) return { value: result.data };
  const invalid = result.error.issues.slice(0, FILE_LIMITS.problems).flatMap((issue) => {
    if (issue.code !== "unrecognized_keys") {
      const name = issue.path.filter((step) => typeof step === "string").join(".");
      return [parsed.problemAt(issue.path, `${name || "The file"} ${issue.message}`)];
    }
    const messages = issue.message.split("\n");
    return messages.map((message, index) => parsed.problemAt([...issue.path, issue.keys[index] ?? ""], message));
  });
  return { invalid: invalid.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, FILE_LIMITS.problems) };
}
