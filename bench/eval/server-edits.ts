import type { Call, Edit } from "./change.ts";

export const API = "server/api.js";
export const STORE = "server/store.js";

const indent = (lines: string[], by: string): string => lines.map((line) => `${by}${line}\n`).join("");

export function route(condition: string, ...body: string[]): Edit {
  const next = '  if (id && method === "PATCH") {\n';
  return [API, next, `  if (${condition}) {\n${indent(body, "    ")}  }\n${next}`];
}

/** Replaces the body of `GET /api/tasks`, which can then read `searchParams`. */
export function listing(...body: string[]): Edit[] {
  return [
    [API, "const { pathname } =", "const { pathname, searchParams } ="],
    [API, "    return { status: 200, body: store.list() };\n", indent(body, "    ")],
  ];
}

export async function add(call: Call, ...titles: string[]): Promise<void> {
  for (const title of titles) await call("POST", "/api/tasks", { title });
}

/** The titles of a listing, with commas between them. */
export async function titles(call: Call, query = ""): Promise<string> {
  const { status, body } = await call("GET", `/api/tasks${query}`);
  return Array.isArray(body) ? body.map((task) => task.title).join() : `status ${status}`;
}
