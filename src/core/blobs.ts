import { sha256 } from "./digest.ts";
import { Fault } from "./fault.ts";
import { LIMITS } from "./limits.ts";

/** Bytes by their SHA-256: pictures, transcripts, conversations, notes and frozen settings. */
export interface Blobs {
  put(bytes: Uint8Array | string): Promise<string>;
  get(hash: string): Promise<Buffer>;
}

/** The bytes and hash of a blob. Throws a `Fault` when the content is too large to store. */
export function blobOf(content: Uint8Array | string): { bytes: Buffer; hash: string } {
  const bytes = Buffer.from(content);
  if (bytes.length > LIMITS.blobBytes) {
    const message = `${bytes.length} bytes cannot be saved with the run: the limit is ${LIMITS.blobBytes}.`;
    throw new Fault("blob-too-large", message, "Split the task into smaller ones.");
  }
  return { bytes, hash: sha256(bytes) };
}

export function blobMissing(hash: string, fate = "gone"): Fault {
  return new Fault("blob-missing", `A saved part of this run (${hash.slice(0, 12)}) is ${fate}.`, "Start a new run.");
}
