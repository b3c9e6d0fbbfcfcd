import type { Context, ImageBlock, Message, ReplyBlock, UserBlock } from "./request.ts";

/** The API's own preamble about tools, and its framing of a message or an image, with room to spare. */
const PREAMBLE_TOKENS = 1000;
const FRAME_TOKENS = 32;
/** The API scales down an image that would cost more. */
const IMAGE_TOKENS_AT_MOST = 4784;
export const TYPICAL_BYTES_PER_TOKEN = 3;

export function imagesIn(blocks: readonly (UserBlock | ReplyBlock)[]): ImageBlock[] {
  return blocks.flatMap((block) => {
    if (block.type === "tool_result") return imagesIn(block.content);
    return block.type === "image" ? [block] : [];
  });
}

export function blocksOf(messages: readonly Message[]): (UserBlock | ReplyBlock)[] {
  return messages.flatMap<UserBlock | ReplyBlock>((message) => message.content);
}

async function imageTokens(image: ImageBlock): Promise<number> {
  const { default: sharp } = await import("sharp");
  const { width, height } = await sharp(Buffer.from(image.source.data, "base64")).metadata();
  return FRAME_TOKENS + Math.min(IMAGE_TOKENS_AT_MOST, Math.ceil(width / 28) * Math.ceil(height / 28));
}

/**
 * The size of a context in tokens. No token is shorter than a byte, which makes `atMost` a true bound. It stays close
 * because it guesses only at what the API has not yet counted.
 */
export async function measureTokens(context: Context): Promise<{ atMost: number; likely: number }> {
  const fresh = context.messages.slice(context.counted?.messages ?? 0);
  const images = imagesIn(blocksOf(fresh));
  const uncounted = context.counted ? fresh : [context.system, context.tools, fresh];
  const imageBytes = images.reduce((sum, image) => sum + image.source.data.length, 0);
  const textBytes = Buffer.byteLength(JSON.stringify(uncounted)) - imageBytes;
  const fixed = (await Promise.all(images.map(imageTokens))).reduce(
    (sum, tokens) => sum + tokens,
    (context.counted?.tokens ?? PREAMBLE_TOKENS) + FRAME_TOKENS * (fresh.length + 1),
  );
  return { atMost: fixed + textBytes, likely: fixed + Math.ceil(textBytes / TYPICAL_BYTES_PER_TOKEN) };
}
