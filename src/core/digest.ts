import { createHash } from "node:crypto";

/** In hexadecimal, or only its first digits. */
export function sha256(content: Uint8Array | string, digits?: number): string {
  return createHash("sha256").update(content).digest("hex").slice(0, digits);
}
