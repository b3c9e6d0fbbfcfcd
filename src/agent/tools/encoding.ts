import { isUtf8 } from "node:buffer";

export type Encoding = "utf8" | "latin1" | "utf16le";

/** An encoding in which the bytes survive decoding and encoding again, or undefined for a binary file. */
export function encodingOf(bytes: Buffer): Encoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0) return "utf16le";
  if (bytes.subarray(0, 8000).includes(0)) return undefined;
  return isUtf8(bytes) ? "utf8" : "latin1";
}
