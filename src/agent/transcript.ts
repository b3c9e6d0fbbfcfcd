import type { Blobs } from "../core/blobs.ts";
import type { Redact } from "../core/redact.ts";
import type { TranscriptEntry } from "../core/transcript.ts";
import type { CallBlock, ImageBlock, ResultBlock, TextBlock } from "../model/request.ts";
import { imagesIn } from "../model/size.ts";
import { textIn } from "./content.ts";

/** Records what the model was really shown, after cutting and scaling. */
export interface Transcript {
  prompt(blocks: (TextBlock | ImageBlock)[]): Promise<void>;
  text(text: string): void;
  tool(call: CallBlock, result: ResultBlock): Promise<void>;
}

export function createTranscript(blobs: Blobs, redact: Redact, record: (entry: TranscriptEntry) => void): Transcript {
  const store = (blocks: (TextBlock | ImageBlock)[]): Promise<string[]> =>
    Promise.all(imagesIn(blocks).map((image) => blobs.put(Buffer.from(image.source.data, "base64"))));
  return {
    prompt: async (blocks) => record({ type: "prompt", text: textIn(blocks), pictures: await store(blocks) }),
    text: (text) => record({ type: "text", text: redact(text) }),
    tool: async (call, result) =>
      record({
        type: "tool",
        name: call.name,
        input: redact(JSON.stringify(call.input)),
        output: textIn(result.content),
        isError: result.is_error === true,
        pictures: await store(result.content),
      }),
  };
}
