// Writes what this release stores to test/fixtures/format-N/, for every later release to load. Run it once for each
// new record format, and never again for a format that was released.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { RECORD_VERSION } from "../src/core/run-record.ts";
import { orchestrate } from "../test/support/commands.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { openShop } from "../test/support/projects/index.ts";
import { partialRun, successfulRun } from "../test/support/records.ts";
import { startScenario } from "../test/support/scenario.ts";
import { builder, builds, declines, goesWell, testsDelivery, writeDelivery } from "../test/support/scripts/index.ts";
import { projectPath } from "../test/support/server-process.ts";

const folder = projectPath(`test/fixtures/format-${RECORD_VERSION}`);
mkdirSync(folder);

const backend = builder(
  builds("Add the delivery charge", writeDelivery("total > 50")),
  declines("A person has to decide."),
);
const postgres = await startPostgres();
const s = await startScenario({
  scripts: { ...goesWell(), backend, test: testsDelivery(50) },
  env: { DATABASE_URL: postgres.url },
});
try {
  console.log((await orchestrate(s, openShop(s, { app: false }))).verdict);
  await s.server.stop();
  const dump = execFileSync("pg_dump", ["--column-inserts", "--no-owner", "--no-privileges", postgres.url], {
    maxBuffer: 1e8,
  });
  // Lines that start with a backslash are for psql alone.
  writeFileSync(`${folder}/database.sql.gz`, gzipSync(dump.toString().replace(/^\\(?:un)?restrict .*$/gm, "")));
  writeFileSync(`${folder}/records.json.gz`, gzipSync(JSON.stringify([successfulRun(), partialRun()])));
} finally {
  await s.close().finally(() => postgres.close());
}
