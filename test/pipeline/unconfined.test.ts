import { expect, test } from "@jest/globals";
import { call } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { freePort } from "../support/postgres.ts";
import { shopFiles } from "../support/projects/index.ts";
import { FREE_AT_50, goesWell, walks } from "../support/scripts/index.ts";

const { runPipeline } = usePipeline({ env: { ORCHESTRATE_SANDBOX: "none" } });

test("without a sandbox the base waits for the head's port, so that a criterion is still proved", async () => {
  const files = shopFiles();
  files["server.js"] = files["server.js"].replaceAll("3000", String(await freePort()));
  // The head's app is up again for the second criterion, which is when the first would be replayed on the base.
  const keepsTheAppUp = call("probe", { command: "sleep 2; echo up", output_includes: "up" });
  const qa = walks([[FREE_AT_50], [keepsTheAppUp]], ["passed", "passed"]);
  const { verdict, record } = await runPipeline(files, { ...goesWell(), qa });

  expect(verdict).toMatch(/^Success/);
  expect(record.stages.find(({ name }) => name === "qa").criteria[0].onBase.note).toMatch(/^Step 1 of 1: Expected/);
});
