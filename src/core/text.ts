import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import iconv from "iconv-lite";

/** What decoding gives for bytes that are not valid in the encoding. */
export const INVALID = "\uFFFD";
/** Enough of a file's start to tell text from other data. Git looks at as much. */
export const SAMPLE_BYTES = 8000;

/** The encoding that a byte-order mark names, else the one that the repository declares, else UTF-8. */
export function encodingOf(bytes: Buffer, declared?: string): iconv.Encoding {
  return getBOMEncoding(bytes) ?? (declared && iconv.encodingExists(declared) ? declared : "utf-8");
}

/** A repository file's text, without its byte-order mark. */
export function decodeText(bytes: Buffer, declared?: string): string {
  return iconv.decode(bytes, encodingOf(bytes, declared));
}

/** True if the text holds a NUL and is largely unprintable. Source code with a stray NUL is still text. */
export function isUnprintable(text: string): boolean {
  return text.includes("\0") && text.replace(/[^\p{Cc}\uFFFD]+|\s+/gu, "").length * 5 > text.length;
}

export function isBinary(bytes: Buffer, declared?: string): boolean {
  return isUnprintable(decodeText(bytes.subarray(0, SAMPLE_BYTES), declared));
}

/** Replaces the characters that a model tends to retype in their plain form. The text keeps its length. */
export function plainTypography(text: string): string {
  return text
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\u00a0\u2007\u2009\u202f]/g, " ")
    .replace(/[\u2010-\u2014]/g, "-");
}
