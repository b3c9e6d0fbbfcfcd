import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { writeReport } from "../../src/cli/local/report-file.ts";
import { folderBlobs } from "../../src/store/folder/runs.ts";
import { tempDir } from "../support/folders.ts";
import { agent, finding, record, stage } from "../support/records.ts";

const dir = tempDir();

test("the report has its pictures beside it, and is still written when a saved part is lost", async () => {
  const blobs = folderBlobs(join(dir, "blobs"));
  const entries = [{ type: "prompt", text: "Look.", pictures: [await blobs.put("seen")] }];
  const agents = [
    agent("reviewer", 0.1, { transcript: await blobs.put(JSON.stringify(entries)) }),
    agent("fixer", 0.1, { transcript: await blobs.put("{") }),
  ];
  const findings = [finding({ picture: await blobs.put("found"), pictureAfter: "0".repeat(64) })];
  const run = record({ status: "partial", stages: [stage("ui-review", "ui-review", { agents, findings })] });
  const path = await writeReport(run, blobs, join(dir, "report"), { commands: "local", links: {} });
  const page = readFileSync(path, "utf8");
  const shown = [...page.matchAll(/<img src="([^"]+)"/g)].map(([, name]) =>
    readFileSync(join(dirname(path), name), "utf8"),
  );
  expect(shown).toEqual(["found", "seen"]);
  expect(page).toContain("This picture is not available.");
  expect(page).toMatch(/fixer.*There is no transcript/);
});

test("a job's report keeps its links to the pull request and the commits", async () => {
  const home = "https://github.example/acme/shop";
  const links = { pullRequest: `${home}/pull/2`, commit: (sha) => `${home}/commit/${sha}` };
  const run = record({ commits: [{ sha: "abc1234", subject: "Charge", stage: "backend" }] });
  const path = await writeReport(run, folderBlobs(dir), join(dir, "linked"), { commands: "github", links });
  const page = readFileSync(path, "utf8");
  expect(page).toContain(`href="${home}/pull/2"`);
  expect(page).toContain(`href="${home}/commit/abc1234"`);
});
