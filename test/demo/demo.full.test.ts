import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";
import { projectPath } from "../support/server-process.ts";

test("the demo finds and fixes its layout fault and its bug, and ends with the pull request's page", async () => {
  const env = { ...process.env, DISPLAY: undefined, WAYLAND_DISPLAY: undefined, NODE_ENV: undefined };
  const { stdout } = await promisify(execFile)("npm", ["run", "-s", "demo"], { cwd: projectPath(""), env });
  const page = readFileSync(projectPath("demo-output/scripted/index.html"), "utf8");

  expect(stdout).toMatch(/scripted[\s\S]*Fix: viewport-overflow[\s\S]*Fix: [\s\S]*Verdict +success/);
  for (const words of [
    "scripted",
    "viewport-overflow",
    "dialog.confirm does not fit the screen",
    "proved",
    "kept as a regression test",
  ]) {
    expect(page).toContain(words);
  }
}, 900_000);
