import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import pLimit from "p-limit";
import { type Blobs, blobMissing, blobOf } from "../../core/blobs.ts";
import type { Ledger } from "../../core/budget.ts";
import { sha256 } from "../../core/digest.ts";
import { Fault, messageOf, unlessAbsent } from "../../core/fault.ts";
import { parseJson } from "../../core/json.ts";
import { parseRunRecord, type RunRecord } from "../../core/run-record.ts";
import { announcePresence } from "../presence.ts";
import { replaceFile } from "./file.ts";
import { openFolderLedger } from "./ledger.ts";

const RECORD_FILE = "record.json";

/** One run's folder, which no other process can take until it is released. */
export interface RunFolder {
  path: string;
  blobs: Blobs;
  ledger(budgetUsd: number): Promise<Ledger>;
  save(record: RunRecord): Promise<void>;
  release(): Promise<void>;
}

/** A run id starts with the time, so that ids sort by age. */
export function newRunId(now: Date): string {
  return `${now
    .toISOString()
    .replaceAll(/[-:.Z]/g, "")
    .replace("T", "-")}-${randomBytes(2).toString("hex")}`;
}

/** The local runs of the repository whose working tree is at `root`. */
export class FolderRuns {
  readonly cacheDir: string;
  readonly #folder: string;

  constructor(dataDir: string, root: string) {
    const name = basename(root)
      .replaceAll(/[^\w.-]/g, "_")
      .slice(0, 40);
    const home = join(dataDir, "local", `${name}-${sha256(root, 8)}`);
    this.cacheDir = join(home, "cache");
    this.#folder = join(home, "runs");
  }

  /** The runs' ids, newest first. A run that never started has a folder but no record. */
  async ids(): Promise<string[]> {
    const names = (await readdir(this.#folder).catch(unlessAbsent)) ?? [];
    return names.sort().reverse();
  }

  async load(id: string): Promise<RunRecord | undefined> {
    const bytes = await readFile(join(this.#folder, id, RECORD_FILE)).catch(unlessAbsent);
    return bytes && parseRunRecord(parseJson(bytes));
  }

  async latest(): Promise<RunRecord | undefined> {
    for (const id of await this.ids()) {
      const record = await this.load(id);
      if (record) return record;
    }
    return undefined;
  }

  async take(id: string): Promise<RunFolder> {
    const path = join(this.#folder, id);
    const lock = await announcePresence(join(path, "lock")).catch((cause: unknown) => {
      const remedy = "Set ORCHESTRATE_DATA_DIR to a folder on a local disk that you can write to.";
      throw new Fault("data-dir-unusable", `The run cannot be saved: ${messageOf(cause)}`, remedy, { cause });
    });
    if ((await lock.others()).length > 0) {
      await lock.close();
      const remedy = "Wait for it to end, or stop it there with Ctrl-C.";
      throw new Fault("run-in-progress", "The last run is still going in another process.", remedy);
    }
    const oneAtATime = pLimit(1);
    return {
      path,
      blobs: folderBlobs(join(path, "blobs")),
      ledger: (budgetUsd) => openFolderLedger(join(path, "ledger.json"), budgetUsd),
      save(record: RunRecord): Promise<void> {
        // The pipeline keeps changing the record, so it is serialised now and not when the write starts.
        const text = JSON.stringify(record);
        return oneAtATime(() => replaceFile(join(path, RECORD_FILE), text));
      },
      release: () => lock.close(),
    };
  }
}

/** One file for each blob, named by its hash. */
export function folderBlobs(folder: string): Blobs {
  async function intact(hash: string): Promise<Buffer | undefined> {
    const bytes = /^[0-9a-f]{64}$/.test(hash) ? await readFile(join(folder, hash)).catch(unlessAbsent) : undefined;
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
      throw blobMissing(hash, "gone or damaged");
    },
  };
}
