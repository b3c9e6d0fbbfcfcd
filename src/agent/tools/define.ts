import { z } from "zod";
import type { Tool, ToolResult } from "../agent.ts";

interface ToolSpec<Input> extends Pick<Tool, "name" | "description" | "ordered"> {
  /** The input's schema, which must describe an object. */
  schema: z.ZodType<Input>;
  run(input: Input, signal: AbortSignal): Promise<ToolResult | string> | ToolResult | string;
}

/** The JSON Schema that a model is shown, without keywords that would only cost tokens. */
export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return json;
}

/** A tool whose input is validated first. Invalid input goes back to the model as an error. */
export function defineTool<Input>({ schema, run, ...described }: ToolSpec<Input>): Tool {
  return {
    ...described,
    inputSchema: jsonSchemaOf(schema),
    async run(input, signal) {
      const parsed = await schema.safeParseAsync(input);
      if (!parsed.success) return { content: `Invalid input:\n${z.prettifyError(parsed.error)}`, isError: true };
      const result = await run(parsed.data, signal);
      return typeof result === "string" ? { content: result } : result;
    },
  };
}
