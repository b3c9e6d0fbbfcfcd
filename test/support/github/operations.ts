import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";

export interface Operation {
  id: string;
  method: string;
  path: string;
  parameters: { name: string; in: string; multiSegment?: boolean; schema: object }[];
  body?: object;
}

/** The schemas are GitHub's own, so checking them against JSON Schema's would only take time. */
const AJV = { strict: false, meta: false, validateSchema: false, code: { optimize: false } };

/** GitHub's own description of the operations that the stand-in serves. */
class Operations {
  readonly #all: [Operation, RegExp][] = JSON.parse(
    readFileSync(new URL("operations.generated.json", import.meta.url), "utf8"),
  ).operations.map((operation: Operation) => [{ ...operation, body: closed(operation.body) }, patternOf(operation)]);
  readonly #bodies = addFormats(new Ajv({ ...AJV, formats: { "repo.nwo": true } }));
  readonly #parameters = addFormats(new Ajv({ ...AJV, coerceTypes: true }));

  match(method: string, path: string): { operation: Operation; params: Record<string, string> } | undefined {
    for (const [operation, pattern] of this.#all) {
      const match = operation.method === method && pattern.exec(path);
      if (!match) continue;
      const params = Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
      return { operation, params: Object.fromEntries(params) };
    }
    return undefined;
  }

  /** What is wrong with a request. A name that GitHub would ignore counts too, since it is a mistake. */
  problem(operation: Operation, query: Record<string, string>, body: unknown): string | undefined {
    for (const [name, value] of Object.entries(query)) {
      const parameter = operation.parameters.find((known) => known.name === name && known.in === "query");
      if (!parameter) return `unknown parameter ${name}`;
      if (!this.#parameters.validate(parameter.schema, value)) return `${name}: ${this.#parameters.errorsText()}`;
    }
    if (!operation.body) return body === undefined ? undefined : "it takes no body";
    return this.#bodies.validate(operation.body, body ?? {}) ? undefined : JSON.stringify(this.#bodies.errors);
  }
}

/** One for all stand-ins, so that each schema is compiled once. */
export const operations = new Operations();

function patternOf({ path, parameters }: Operation): RegExp {
  const pattern = path.replace(/\/\{(\w+)\}/g, (_, name) => {
    const { multiSegment, schema } = parameters.find((parameter) => parameter.name === name);
    return multiSegment ? `/?(?<${name}>.*)` : `/(?<${name}>${schema.type === "integer" ? "\\d+" : "[^/]+"})`;
  });
  return new RegExp(`^${pattern}$`);
}

function closed(schema) {
  if (schema?.items) return { ...schema, items: closed(schema.items) };
  if (!schema?.properties) return schema;
  const properties = Object.entries(schema.properties).map(([name, property]) => [name, closed(property)]);
  return { additionalProperties: false, ...schema, properties: Object.fromEntries(properties) };
}
