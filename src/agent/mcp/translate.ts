import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { sha256 } from "../../core/digest.ts";
import { isRecord } from "../../core/json.ts";
import type { Part, ToolResult } from "../agent.ts";

const LONGEST_NAME = 64;
/** Keywords whose keys are names that the server chose, and keywords whose values are data. */
const NAME_MAPS = ["properties", "patternProperties", "$defs", "definitions"];
const DATA = ["default", "const", "enum", "examples"];

/** The API takes 64 letters, digits, `_` and `-`. A name that had to change gets a hash, so that it stays distinct. */
export function apiName(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_");
  if (plain === name && name.length <= LONGEST_NAME) return name;
  return `${plain.slice(0, LONGEST_NAME - 7)}_${sha256(name, 6)}`;
}

function standardOnly(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(standardOnly);
  if (!isRecord(schema)) return schema;
  const kept = Object.entries(schema).filter(([key]) => !key.startsWith("x-") && key !== "$schema");
  return Object.fromEntries(
    kept.map(([key, value]) => {
      if (DATA.includes(key)) return [key, value];
      if (!NAME_MAPS.includes(key) || !isRecord(value)) return [key, standardOnly(value)];
      return [key, Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, standardOnly(inner)]))];
    }),
  );
}

/** Drops vendor keywords and flattens top-level alternatives, which the API refuses. The server still validates. */
export function apiSchema(schema: Record<string, unknown>): Record<string, unknown> {
  const { anyOf, oneOf, allOf, ...rest } = standardOnly(schema) as Record<string, unknown>;
  const branches = [anyOf, oneOf, allOf, rest].flat().filter(isRecord);
  return { ...rest, properties: Object.assign({}, ...branches.map((branch) => branch.properties)) };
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
