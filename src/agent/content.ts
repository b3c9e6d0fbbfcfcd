import { renderPrompt } from "../config/prompts.ts";
import { LIMITS } from "../core/limits.ts";
import type { Redact } from "../core/redact.ts";
import type { ImageBlock, ReplyBlock, TextBlock } from "../model/request.ts";
import type { Part } from "./agent.ts";

/** The API's limit in pixels for every image of a conversation that holds more than 20. */
const LONGEST_SIDE = 2000;
/** An image of this size stays within Bedrock's limit of 5 MB after base64. */
const LARGEST_IMAGE_BYTES = 3_500_000;
const FORMATS = ["png", "jpeg", "gif", "webp"] as const;

export function textBlock(text: string): TextBlock {
  // The round trip replaces a character that was cut in half, which the API would refuse as invalid JSON.
  return { type: "text", text: Buffer.from(text).toString() };
}

export function textIn(blocks: readonly (ImageBlock | ReplyBlock)[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
}

/** Keeps the head and the tail, and says how much is missing. */
export function cutText(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const tail = Math.floor(limit / 4);
  return `${text.slice(0, limit - tail)}\n[${text.length - limit} characters left out]\n${text.slice(-tail)}`;
}

export function toParts(content: string | Part[]): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

async function acceptableImage(bytes: Buffer): Promise<ImageBlock | undefined> {
  const { default: sharp } = await import("sharp");
  const metadata = await sharp(bytes).metadata();
  const format = FORMATS.find((name) => name === metadata.format);
  if (!format || Math.max(metadata.width, metadata.height) > LONGEST_SIDE || bytes.length > LARGEST_IMAGE_BYTES) {
    return undefined;
  }
  // A header can be sound and the rest damaged, and one such image would spoil every later request.
  await sharp(bytes).resize(1, 1).raw().toBuffer();
  return { type: "image", source: { type: "base64", media_type: `image/${format}`, data: bytes.toString("base64") } };
}

async function imageBlock(bytes: Buffer): Promise<ImageBlock | undefined> {
  try {
    const asItIs = await acceptableImage(bytes);
    if (asItIs) return asItIs;
    const { fitForModel } = await import("../browser/pictures.ts");
    return await acceptableImage(await fitForModel(bytes));
  } catch {
    return undefined;
  }
}

export type ToBlock = (part: Part) => Promise<TextBlock | ImageBlock>;

/** Converts the parts of one message to API blocks. History is never edited, so redaction and limits apply here. */
export function createBlockConverter(redact: Redact, onLeftOut: () => void): ToBlock {
  let images = 0;
  let imageBytes = 0;
  return async (part) => {
    if (part.type === "text") return textBlock(redact(part.text));
    const block = await imageBlock(part.bytes);
    if (!block) return textBlock(notice("imageUnreadable"));
    if (images >= LIMITS.imagesPerMessage || imageBytes + block.source.data.length > LIMITS.imageBytesPerMessage) {
      onLeftOut();
      return textBlock(notice("imageOverLimit"));
    }
    images += 1;
    imageBytes += block.source.data.length;
    return block;
  };
}

/** The sections of `agents/prompts/agent-notice.md`. */
type NoticeName =
  | "noAnswer"
  | "invalidAnswer"
  | "accepted"
  | "afterAnswer"
  | "afterFailedStep"
  | "tooManyCalls"
  | "unknownTool"
  | "interrupted"
  | "timeNearlyUp"
  | "turnsNearlyUp"
  | "noProgress"
  | "unseenWarning"
  | "imageInError"
  | "cutOff"
  | "steered"
  | "paused"
  | "resultDeferred"
  | "imageOverLimit"
  | "imageUnreadable";

/** Renders a message from the conversation loop to the model. */
export function notice(name: NoticeName, values: object = {}): string {
  return renderPrompt("agent-notice", { [name]: values });
}
