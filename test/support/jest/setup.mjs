import { generateKeyPairSync } from "node:crypto";
import { chmodSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { V8_FLAGS } from "../v8-flags.mjs";
import { build } from "./build.mjs";

/** Runs once before all tests. Jest's workers inherit these variables and flags. */
export default async function setup() {
  process.execArgv.push(...V8_FLAGS);
  process.env.TEST_BUILD_MAIN = await build();
  process.env.TEST_TEMP_ROOT = mkdtempSync(join(tmpdir(), "orchestrate-"));
  // When root runs the tests, PostgreSQL runs as another user, who has to reach its folder in here.
  chmodSync(process.env.TEST_TEMP_ROOT, 0o711);
  process.env.TEST_APP_KEY_FILE = join(process.env.TEST_TEMP_ROOT, "app.pem");
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(process.env.TEST_APP_KEY_FILE, privateKey.export({ type: "pkcs1", format: "pem" }));
}
