import { sha256 } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";

/** Throws a `Fault` when it is too large to keep. */
export function blobOf(content: Uint8Array | string): { bytes: Buffer; hash: string } {
  const bytes = Buffer.from(content);
  if (bytes.length > LIMITS.blobBytes) {
    const message = `${bytes.length} bytes cannot be saved with the run: the limit is ${LIMITS.blobBytes}.`;
    throw new Fault("blob-too-large", message, "Split the task into smaller ones.");
  }
  return { bytes, hash: sha256(bytes) };
}
