import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Blobs } from "../../core/blobs.ts";
import { blobOf } from "../../core/blobs.ts";
import { sha256 } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { readIfPresent, replaceFile } from "./file.ts";

/** One file for each blob, named by its hash. */
export function folderBlobs(folder: string): Blobs {
  async function intact(hash: string): Promise<Buffer | undefined> {
    const bytes = /^[0-9a-f]{64}$/.test(hash) ? await readIfPresent(join(folder, hash)) : undefined;
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  return {
    async put(content: Uint8Array | string): Promise<string> {
      const { bytes, hash } = blobOf(content);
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
