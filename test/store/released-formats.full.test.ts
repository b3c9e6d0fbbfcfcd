import { readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import pg from "pg";
import { loadConfig } from "../../src/config/load.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { parseRunRecord, RECORD_VERSION } from "../../src/core/run-record.ts";
import { loadTranscripts } from "../../src/report/html/transcripts.ts";
import { statusComment } from "../../src/report/markdown/status.ts";
import { openStore } from "../../src/store/open.ts";
import { threadBlobs } from "../../src/store/sql/blobs.ts";
import { runCostUsd } from "../../src/store/sql/ledger.ts";
import { readableRuns } from "../../src/store/sql/runs.ts";
import { tempDir } from "../support/folders.ts";
import { startPostgres } from "../support/postgres.ts";
import { githubView } from "../support/records.ts";
import { projectPath } from "../support/server-process.ts";

const formats = readdirSync(projectPath("test/fixtures")).filter((name) => name.startsWith("format-"));

test("the current record format has a fixture", () => {
  expect(formats).toContain(`format-${RECORD_VERSION}`);
});

describe.each(formats)("what was stored in %s", (format) => {
  const read = (name: string) => gunzipSync(readFileSync(projectPath(`test/fixtures/${format}/${name}.gz`))).toString();

  test("its records load with nothing dropped", () => {
    for (const { version, ...stored } of JSON.parse(read("records.json"))) {
      expect(parseRunRecord({ version, ...stored })).toMatchObject(stored);
    }
  });

  test("its database opens, with the run, its thread, its cost, its settings and its transcripts", async () => {
    const postgres = await startPostgres();
    const dataDir = tempDir();
    try {
      const client = new pg.Client(postgres.url);
      await client.connect();
      await client.query(read("database.sql")).finally(() => client.end());
      const errors = [];
      const store = await openStore({ dataDir, databaseUrl: postgres.url, onError: (error) => errors.push(error) });
      try {
        const [{ record, threadId }] = await readableRuns(store.database, 10);
        const blobs = threadBlobs(store.database, threadId);
        const operator = await readOperator({ ORCHESTRATE_DATA_DIR: dataDir });
        const config = loadConfig(String(await blobs.get(record.frozenConfig)), operator);

        expect(statusComment(record, githubView())).toMatch(/Partial: 1 finding is open[\s\S]*A person has to decide/);
        expect(await store.threads.get(threadId)).toMatchObject({ branch: record.git.branch, pullNumber: 2 });
        expect(await runCostUsd(store.database, record.id)).toBeCloseTo(record.costUsd);
        expect(config.errors).toEqual([]);
        expect(config.pipelines.has(record.pipeline)).toBe(true);
        expect((await loadTranscripts(record, blobs)).size).toBe(5);
        expect(errors).toEqual([]);
      } finally {
        await store.close();
      }
    } finally {
      await Promise.all([postgres.close(), rm(dataDir, { recursive: true, force: true })]);
    }
  });
});
