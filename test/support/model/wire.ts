import { createHash } from "node:crypto";
import sharp from "sharp";

export const blocksOf = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const textOf = (content): string =>
  blocksOf(content)
    .filter((block) => block.type === "text")
    .map((block) => block.text)
    .join("\n\n");

/** A block and, for a tool result, the blocks in it. */
export const withInner = (block) => (block.type === "tool_result" ? [block, ...blocksOf(block.content)] : [block]);

export const isThinking = (block): boolean => block.type === "thinking" || block.type === "redacted_thinking";

export const sha = (text: string): string => createHash("sha256").update(text).digest("base64");

/** Neither the order of keys nor a cache marker counts as a difference. */
export const canonical = (value): string =>
  JSON.stringify(value, (key, inner) => {
    if (key === "cache_control") return undefined;
    if (!inner || typeof inner !== "object" || Array.isArray(inner)) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  });

/** Every block in the order in which the API reads them. */
export const positionsOf = (body) => [
  ...(body.tools ?? []).map((block) => ({ part: "tools", block })),
  ...blocksOf(body.system).map((block) => ({ part: "system", block })),
  ...body.messages.flatMap(({ role, content }) => blocksOf(content).map((block) => ({ part: role, block }))),
];

/** The format and size of every image in the request, by block. An unreadable one has neither. */
export async function measureImages(body): Promise<Map<object, { format?: string; width: number; height: number }>> {
  const images = positionsOf(body)
    .flatMap(({ block }) => withInner(block))
    .filter((block) => block.type === "image");
  const measure = async (block) => {
    try {
      return await sharp(Buffer.from(block.source.data, "base64")).metadata();
    } catch {
      return { width: 0, height: 0 };
    }
  };
  return new Map(await Promise.all(images.map(async (block) => [block, await measure(block)] as const)));
}

const LATEST = { window: 1_000_000, output: 128_000, adaptive: true, thinks: true, forced: false, cacheMinimum: 512 };
const OLDER = { ...LATEST, thinks: false, forced: true, cacheMinimum: 1024 };
const MODELS = [
  [/claude-(opus|sonnet)-5-[56]\b/, LATEST],
  [/claude-haiku-5-5\b/, { ...LATEST, forced: true }],
  [/claude-opus-4-7\b/, { ...OLDER, cacheMinimum: 2048 }],
  [/claude-opus-4-6\b/, { ...OLDER, cacheMinimum: 4096, budgets: true }],
  [/claude-sonnet-4-6\b/, { ...OLDER, budgets: true }],
  [/claude-(opus-4-8|opus-5|sonnet-5)(?!-\d\b)/, OLDER],
  [
    /claude-haiku-4-5\b/,
    { ...OLDER, window: 200_000, output: 64_000, adaptive: false, budgets: true, cacheMinimum: 4096 },
  ],
] as const;

/** What a model takes, or undefined for an id that the API does not have. */
export const rulesFor = (model: string) => MODELS.find(([pattern]) => pattern.test(model))?.[1];
