import { chmodSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "./build.mjs";

/** Runs once before all tests. Jest's workers inherit these variables. */
export default async function setup() {
  process.env.TEST_BUILD_MAIN = await build();
  process.env.TEST_TEMP_ROOT = mkdtempSync(join(tmpdir(), "orchestrate-"));
  // When root runs the tests, PostgreSQL runs as another user, who has to reach its folder in here.
  chmodSync(process.env.TEST_TEMP_ROOT, 0o711);
}
