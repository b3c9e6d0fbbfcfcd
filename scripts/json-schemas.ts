import { z } from "zod";
import { operatorFileSchema } from "../src/config/operator/files.ts";
import { pipelineSchema } from "../src/config/pipelines/pipeline-schema.ts";
import { profileSchema } from "../src/config/profiles/profile-file.ts";
import { settingsSchema } from "../src/config/settings/schema.ts";
import { isRecord } from "../src/core/json.ts";

/** The loader takes a single item for any list but the stages, so an editor must not underline one. */
function allowSingleItems(node: unknown, key?: string): unknown {
  if (Array.isArray(node)) return node.map((item) => allowSingleItems(item));
  if (!isRecord(node)) return node;
  const schema = Object.fromEntries(Object.entries(node).map(([name, value]) => [name, allowSingleItems(value, name)]));
  const { type, items, ...rest } = schema;
  if (type !== "array" || key === "stages" || !isRecord(items)) return schema;
  if (key === "routes") {
    const entry = [{ type: "string" }, items];
    return { ...rest, anyOf: [{ type, items: { anyOf: entry } }, ...entry] };
  }
  // One string can hold several items, with commas between them.
  return { ...rest, anyOf: [{ type, items }, items.type === "string" ? { type: "string" } : items] };
}

function toJsonSchema(title: string, schema: z.ZodType): string {
  const generated = z.toJSONSchema(schema, { target: "draft-7", io: "input" });
  return `${JSON.stringify(allowSingleItems({ title, ...generated }), null, 2)}\n`;
}

/** The text of each file in `schemas/`. */
export function jsonSchemas(): Record<string, string> {
  return {
    "settings.json": toJsonSchema("Orchestrate settings", settingsSchema),
    "pipeline.json": toJsonSchema("Orchestrate pipeline", pipelineSchema),
    "profile.json": toJsonSchema("Orchestrate agent profile", profileSchema),
    "operator.json": toJsonSchema("Orchestrate operator's file", operatorFileSchema),
  };
}
