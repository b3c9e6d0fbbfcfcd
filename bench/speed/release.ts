import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { projectPath } from "../../test/support/server-process.ts";

const FIRST_RELEASE = "67d61ac";

/** Builds the first release from this repository's history, once, and gives its folder. */
export function buildRelease(): string {
  const root = projectPath(`node_modules/.cache/orchestrate/release-${FIRST_RELEASE}`);
  if (existsSync(join(root, "dist/cli/main.js"))) return root;
  console.log(`Building ${FIRST_RELEASE}.`);
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const input = execFileSync("git", ["archive", FIRST_RELEASE], { cwd: projectPath(""), maxBuffer: 2 ** 30 });
  execFileSync("tar", ["--extract"], { cwd: root, input });
  execFileSync("npm", ["ci", "--silent", "--ignore-scripts"], { cwd: root, stdio: "inherit" });
  execFileSync("npm", ["run", "--silent", "build"], { cwd: root, stdio: "inherit" });
  return root;
}
