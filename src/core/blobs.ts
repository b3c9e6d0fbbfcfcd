/** Bytes by their SHA-256: pictures, transcripts, conversations, notes and frozen settings. */
export interface Blobs {
  put(bytes: Uint8Array | string): Promise<string>;
  get(hash: string): Promise<Buffer>;
}
