import { type Blobs, blobMissing, blobOf } from "../../core/blobs.ts";
import type { Sql } from "./database.ts";
import { retrying } from "./outage.ts";

/** The blobs of one thread's runs. Equal bytes are stored once, but a thread reads only what it has put. */
export function threadBlobs(sql: Sql, threadId: string): Blobs {
  return {
    async put(content: Uint8Array | string): Promise<string> {
      const { bytes, hash } = blobOf(content);
      await retrying(sql).query(
        `with stored as (
             insert into blobs (hash, bytes) values ($2, $3) on conflict (hash) do update set stored_at = now()
           )
           insert into thread_blobs (thread_id, hash) values ($1, $2)
           on conflict (thread_id, hash) do update set stored_at = now()`,
        [threadId, hash, bytes],
      );
      return hash;
    },
    async get(hash: string): Promise<Buffer> {
      const [row] = await retrying(sql).query<{ bytes: Uint8Array }>(
        "select bytes from blobs join thread_blobs using (hash) where thread_id = $1 and hash = $2",
        [threadId, hash],
      );
      if (row) return Buffer.from(row.bytes);
      throw blobMissing(hash);
    },
  };
}
