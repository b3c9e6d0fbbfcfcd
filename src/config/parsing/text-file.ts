import pLimit from "p-limit";
import { z } from "zod";
import type { FileSource } from "../../core/file-source.ts";
import { decodeText } from "../../core/text.ts";
import { FILE_LIMITS } from "../locations.ts";

const READS_AT_ONCE = 8;

/** A file's text, or else why it was not read. */
export const textFileSchema = z.object({ path: z.string(), text: z.string(), refused: z.string().optional() });
export type TextFile = z.infer<typeof textFileSchema>;

/** Text without its byte-order mark, and with plain line feeds. */
function plainText(bytes: Uint8Array): string {
  return decodeText(Buffer.from(bytes)).replace(/\r\n?/g, "\n");
}

export async function readText(source: FileSource, path: string): Promise<string | undefined> {
  const bytes = await source.read(path);
  return bytes && plainText(bytes);
}

export function toTextFile(path: string, bytes: Uint8Array): TextFile {
  if (bytes.length > FILE_LIMITS.bytes) {
    return { path, text: "", refused: `The file is over the limit of ${FILE_LIMITS.bytes / 1024} KB. Shorten it.` };
  }
  const text = plainText(bytes);
  return text.includes("\0") ? { path, text: "", refused: "The file is not text. Save it as UTF-8." } : { path, text };
}

/** Those of the files that exist. */
export async function readAll(source: FileSource, paths: readonly string[]): Promise<TextFile[]> {
  const contents = await pLimit(READS_AT_ONCE).map(paths, (path) => source.read(path));
  return paths.flatMap((path, index) => (contents[index] ? toTextFile(path, contents[index]) : []));
}
