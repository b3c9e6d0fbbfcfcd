import { createHash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Blobs } from "../core/blobs.ts";
import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import { readIfPresent, replaceFile } from "./folder-file.ts";

function hashOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** One file for each blob, named by its hash. */
export function folderBlobs(folder: string): Blobs {
  async function intact(hash: string): Promise<Buffer | undefined> {
    const bytes = /^[0-9a-f]{64}$/.test(hash) ? await readIfPresent(join(folder, hash)) : undefined;
    return bytes && hashOf(bytes) === hash ? bytes : undefined;
  }

  return {
    async put(content: Uint8Array | string): Promise<string> {
      const bytes = Buffer.from(content);
      if (bytes.length > LIMITS.blobBytes) {
        const message = `${bytes.length} bytes cannot be saved with the run: the limit is ${LIMITS.blobBytes}.`;
        throw new Fault("blob-too-large", message, "Split the task into smaller ones.");
      }
      const hash = hashOf(bytes);
      if (await intact(hash)) return hash;
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await replaceFile(join(folder, hash), bytes);
      return hash;
    },
    async get(hash: string): Promise<Buffer> {
      const bytes = await intact(hash);
      if (bytes) return bytes;
      const message = `A saved part of this run (${hash.slice(0, 12)}) is gone or damaged.`;
      throw new Fault("blob-missing", message, "Start a new run.");
    },
  };
}
