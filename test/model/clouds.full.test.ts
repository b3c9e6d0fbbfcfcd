import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";
import { projectPath } from "../support/server-process.ts";

// The clouds' libraries look for a metadata server and for this user's credentials. Their tests get neither.
test("Bedrock, Vertex and Foundry pass clouds.offline.ts, in a network namespace that has only loopback", async () => {
  const offline = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];
  const jest = [process.execPath, "--experimental-vm-modules", projectPath("node_modules/jest/bin/jest.js"), "-i"];
  const { default: config } = await import("../../jest.config.js");
  const { projects, testTimeout, globalSetup, globalTeardown } = config;
  const own = {
    ...projects[0],
    testTimeout,
    globalSetup,
    globalTeardown,
    rootDir: projectPath(""),
    testRegex: "\\.offline\\.ts$",
  };
  const { PATH, TMPDIR, ORCHESTRATE_BROWSER } = process.env;

  const { stderr } = await promisify(execFile)("bwrap", [...offline, ...jest, "--config", JSON.stringify(own)], {
    env: { PATH, TMPDIR, ORCHESTRATE_BROWSER },
  });

  expect(stderr).toMatch(/^Tests: +(\d+) passed, \1 total$/m);
});
