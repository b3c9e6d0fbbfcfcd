import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "@jest/globals";
import { orchestrate } from "../support/commands.ts";
import { tempDir } from "../support/folders.ts";
import { testWith } from "../support/needs.ts";
import { openShop } from "../support/projects/index.ts";
import { startScenario } from "../support/scenario.ts";
import { goesWell, ON_THE_PAGE, plans } from "../support/scripts/index.ts";

const run = promisify(execFile);

testWith("micromamba")(
  "a whole run passes on Node 24, which the image and GitHub's runners use",
  async () => {
    const prefix = join(tempDir(), "node");
    await run("micromamba", [
      "create",
      "--quiet",
      "--yes",
      "--prefix",
      prefix,
      "--channel",
      "conda-forge",
      "nodejs=24",
    ]);
    const node = join(prefix, "bin/node");
    expect((await run(node, ["--version"])).stdout).toMatch(/^v24\./);
    const s = await startScenario({
      entry: [process.env.TEST_BUILD_MAIN],
      through: ["sh", "-c", 'shift; exec "$0" "$@"', node],
      env: { PATH: `${join(prefix, "bin")}:${process.env.PATH}` },
      scripts: { ...goesWell(), planner: plans(ON_THE_PAGE) },
    });
    try {
      const { stages } = await orchestrate(s, openShop(s));
      expect(s.endings).toEqual(["success"]);
      expect(stages).toMatchObject({ "ui-review": "passed", tests: "passed", qa: "passed", swarm: "passed" });
    } finally {
      await s.close();
    }
  },
  900_000,
);
