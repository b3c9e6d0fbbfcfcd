import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect } from "@jest/globals";

const read = (path: string) => readFileSync(new URL(path, import.meta.url));
const SURFACE: Record<string, string[]> = JSON.parse(read("surface.json").toString());

/** Fails if the product lacks an entry of that list in surface.json. Add to those lists, and never take from them. */
export function expectReleased(list: string, actual: string[]): void {
  expect(SURFACE[list].length).toBeGreaterThan(0);
  expect({ list, missing: SURFACE[list].filter((entry) => !actual.includes(entry)) }).toEqual({ list, missing: [] });
}

/** Every field of a JSON document with its type, such as `stages[].name: string`. A null field has no type. */
export function fieldsOf(value: unknown, path = ""): string[] {
  if (value === null) return [path];
  if (Array.isArray(value)) return [path, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([key, inner]) => fieldsOf(inner, path ? `${path}.${key}` : key))];
}

/** What the first release (commit 67d61ac) stored. These files are never made again. */
export const storedByRelease = (name: string) =>
  JSON.parse(gunzipSync(read(`../fixtures/format-1/${name}.json.gz`)).toString());
