import type { RepositoryState } from "../repository-state.ts";
import type { Token, Tokens } from "../tokens.ts";
import type { Webhooks } from "../webhooks.ts";
import { invalid, type World } from "../world.ts";

export interface Call {
  world: World;
  tokens: Tokens;
  webhooks: Webhooks;
  url: URL;
  accept: string;
  token: Token;
  repo: RepositoryState;
  params: Record<string, string>;
  query: Record<string, string>;
  /** Already checked against the operation's schema. */
  body: ReturnType<typeof JSON.parse>;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  raw?: string | Buffer;
}

/** By operation id: who may call it (`anyone`, `jwt`, or a permission such as `issues:write`), and what it does. */
export type Routes = Record<string, [needs: string, handle: (call: Call) => Answer]>;

export const created = (json: unknown): Answer => ({ status: 201, json });

export function paged<T>({ url, query }: Call, all: T[], wrap = (items: T[]): unknown => items): Answer {
  const size = Math.min(Number(query.per_page ?? 30), 100);
  const page = Number(query.page ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", String(page + 1));
  const headers = page * size < all.length ? { link: `<${next}>; rel="next"` } : {};
  return { headers, json: wrap(all.slice((page - 1) * size, page * size)) };
}

/** GitHub enforces these lengths, though its description does not state them. */
export function limited(world: World, field: "body" | "title", text: string | undefined): string | undefined {
  const limit = field === "body" ? 65_536 : 256;
  if (text === undefined || [...text].length <= limit) return text;
  world.violation(`A ${field} of ${text.length} characters was sent`);
  throw invalid(`${field} is too long (maximum is ${limit} characters)`);
}

export function filled(text: string): string {
  if (text.trim() === "") throw invalid("It cannot be blank");
  return text;
}

/** Only the rendered text has the signed addresses of a private repository's pictures. */
export function rendered<T extends { body: string | null }>({ accept, world }: Call, json: T) {
  if (!accept.includes("full")) return json;
  const ids = [...(json.body ?? "").matchAll(/user-attachments\/assets\/([\w-]+)/g)].map((match) => match[1]);
  return {
    ...json,
    body_html: ids.map((id) => `<img alt="" src="${world.url}/signed-assets/${id}?a=1&amp;b=2">`).join(""),
  };
}
