import { execFileSync } from "node:child_process";

/** Runs once after all tests. A sandbox can leave folders that their owner may not enter. */
export default function teardown() {
  execFileSync("sh", ["-c", 'chmod -R u+rwX "$1"; rm -rf "$1"', "sh", process.env.TEST_TEMP_ROOT]);
}
