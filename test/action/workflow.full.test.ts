import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@jest/globals";
import { orchestrate } from "../cli/command-line.ts";
import { tempDir, writeFiles } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { testWith } from "../support/needs.ts";
import { projectPath } from "../support/server-process.ts";

const env = { PATH: `${projectPath("node_modules/.tools/bin")}:${process.env.PATH}` };
// scripts/setup.mjs installs it from conda-forge, on a machine that has micromamba.
const withActionlint = testWith("actionlint", env.PATH);

withActionlint("actionlint passes the generated workflow, also when it can read the action's inputs", async () => {
  const root = tempDir({ "action.yml": readFileSync(projectPath("action.yml")) });
  const path = ".github/workflows/orchestrate.yml";
  const lint = () => spawnSync("actionlint", [], { cwd: root, env, encoding: "utf8" });
  git(root, "init");
  await orchestrate(["setup", "--action"], root);
  expect(lint()).toMatchObject({ status: 0, stdout: "" });

  const local = readFileSync(join(root, path), "utf8").replaceAll(/uses: .*/g, "uses: ./");
  writeFiles(root, { [path]: local });
  expect(lint()).toMatchObject({ status: 0, stdout: "" });
  writeFiles(root, { [path]: local.replace("anthropic-api-key", "api-key") });
  expect(lint().stdout).toContain('input "api-key" is not defined');
});
