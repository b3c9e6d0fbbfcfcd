import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { sha256 } from "../../core/digest.ts";
import { isRecord } from "../../core/json.ts";
import type { Part, ToolResult } from "../agent.ts";

const LONGEST_NAME = 64;
const PROPERTY_NAME = /^[\w.-]{1,64}$/;

/** JSON Schema's keywords by what their values hold. The API refuses most others, so those are dropped. */
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const SCHEMAS = /^(items|prefixItems|contains|additionalProperties|propertyNames|allOf|anyOf|oneOf|not|if|then|else)$/;
const VALUES =
  /^(\$ref|type|title|description|default|const|enum|examples|format|pattern|required|dependentRequired|multipleOf|uniqueItems|m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum)$/;

/** The API takes 64 letters, digits, `_` and `-`. A name that had to change gets a hash, so that it stays distinct. */
export function apiName(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_");
  if (name && plain === name && name.length <= LONGEST_NAME) return name;
  return `${plain.slice(0, LONGEST_NAME - 7)}_${sha256(name, 6)}`;
}

/** Rewrites the keywords of older drafts that mean something else in draft 2020-12, which the API demands. */
function upgraded(schema: Record<string, unknown>): Record<string, unknown> {
  const next = { ...schema };
  if (Array.isArray(next.items)) Object.assign(next, { prefixItems: next.items, items: next.additionalItems });
  if (typeof next.required === "boolean") next.required = undefined;
  for (const bound of ["Minimum", "Maximum"]) {
    const [inclusive, exclusive] = [bound.toLowerCase(), `exclusive${bound}`];
    if (typeof next[exclusive] === "boolean") next[exclusive] = next[exclusive] ? next[inclusive] : undefined;
  }
  return next;
}

/** Keeps only standard keywords. A nested property whose name the API refuses is described in words instead. */
function converted(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(converted);
  if (!isRecord(schema)) return schema;
  const kept: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(upgraded(schema))) {
    if (value === undefined) continue;
    if (VALUES.test(key)) kept[key] = value;
    else if (SCHEMAS.test(key)) kept[key] = converted(value);
    else if (SCHEMA_MAPS.includes(key) && isRecord(value)) {
      kept[key] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, converted(inner)]));
    }
  }
  const properties = Object.entries(Object(kept.properties));
  const refused = properties.filter(([name]) => !PROPERTY_NAME.test(name));
  if (refused.length === 0) return kept;
  return {
    ...kept,
    properties: Object.fromEntries(properties.filter(([name]) => PROPERTY_NAME.test(name))),
    additionalProperties: true,
    description: `${kept.description ?? ""} More properties: ${JSON.stringify(Object.fromEntries(refused))}`.trim(),
  };
}

export interface ApiSchema {
  schema: Record<string, unknown>;
  /** Gives a call's arguments the names that the server knows. */
  toArguments(input: unknown): Record<string, unknown>;
}

let validator: Ajv2020 | undefined;

/**
 * Converts a tool's input schema to one that the API accepts, or throws. Top-level alternatives are flattened and
 * top-level properties are renamed if need be. The server still validates each call by its own schema.
 */
export function apiSchema(given: unknown): ApiSchema {
  const { anyOf, oneOf, allOf, ...rest } = isRecord(given) ? given : ({} as Record<string, unknown>);
  if ((rest.type ?? "object") !== "object") throw new Error("its input is not an object");
  const branches = [anyOf, oneOf, allOf, rest].flat().filter(isRecord);
  const properties = Object.entries(Object.assign({}, ...branches.map((branch) => branch.properties)));
  const rename = (name: string): string => (PROPERTY_NAME.test(name) ? name : apiName(name));
  const original = new Map(properties.map(([name]) => [rename(name), name]));
  const schema = converted({
    ...rest,
    properties: Object.fromEntries(properties.map(([name, inner]) => [rename(name), inner])),
    required: Array.isArray(rest.required) ? rest.required.map(String).map(rename) : undefined,
  }) as Record<string, unknown>;
  // This checks the schema against the draft, and compiles nothing that the server wrote.
  validator ??= new Ajv2020();
  if (!validator.validateSchema(schema))
    throw new Error(validator.errorsText(validator.errors?.slice(0, 1), { dataVar: "schema" }));
  return {
    schema,
    toArguments: (input) =>
      Object.fromEntries(Object.entries(Object(input)).map(([name, value]) => [original.get(name) ?? name, value])),
  };
}

function toPart(block: ContentBlock): Part {
  const text = (words: string): Part => ({ type: "text", text: words });
  switch (block.type) {
    case "text":
      return text(block.text);
    case "image":
      return { type: "image", bytes: Buffer.from(block.data, "base64") };
    case "resource_link":
      return text(`${block.name}: ${block.uri}`);
    case "resource":
      if ("text" in block.resource) return text(block.resource.text);
      if (block.resource.mimeType?.startsWith("image/")) {
        return { type: "image", bytes: Buffer.from(block.resource.blob, "base64") };
      }
      return text(`[${block.resource.uri} is binary, and is not shown]`);
    default:
      return text(`[${block.type} is not shown]`);
  }
}

export function toToolResult({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const structuredOnly = content.length === 0 && structuredContent !== undefined;
  return { content: structuredOnly ? JSON.stringify(structuredContent) : content.map(toPart), isError };
}
