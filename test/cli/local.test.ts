import { readFileSync } from "node:fs";
import { afterEach, expect, test } from "@jest/globals";
import { writeFiles } from "../support/folders.ts";
import { hang } from "../support/model/index.ts";
import { localProject, TYPO_AGENTS } from "./local-project.ts";

let project: Awaited<ReturnType<typeof localProject>>;
afterEach(() => project.close());

test("a run leaves a branch and a report, and the working tree as it was", async () => {
  project = await localProject(TYPO_AGENTS);
  writeFiles(project.root, { "README.md": "Helo, unsaved\n", "draft.txt": "mine" });
  const before = project.state();
  const { status, stdout, stderr } = await project.run(["run", "Fix the typo"]);
  expect(stdout).toMatch(/Success[\s\S]*Branch {2}orchestrate\/fix-the-typo \(1 commit, 1 file changed\)/);
  expect(status).toBe(0);
  expect(stderr).toMatch(/leaves out 2 uncommitted changes[\s\S]*\] plan: passed/);
  expect(stderr).not.toContain("\u001b");
  expect(project.state()).toEqual(before);
  expect(project.refs()).toEqual(["refs/heads/orchestrate/fix-the-typo", "refs/heads/trunk"]);
  expect(project.git("show", "orchestrate/fix-the-typo:README.md")).toBe("Hello");
  expect(project.git("log", "-1", "--format=%an", "orchestrate/fix-the-typo")).toBe("maintainer");
  const report = readFileSync(/Report {2}(.*)/.exec(stdout)[1], "utf8");
  expect(report).toMatch(/Fix the typo in the README[\s\S]*<strong>edit<\/strong> <code>README.md/);
});

test("Ctrl-C saves the run, and resume goes on without planning again", async () => {
  project = await localProject({ ...TYPO_AGENTS, implementer: hang() });
  const first = project.start(["run", "Fix the typo", "--json"]);
  await project.model.waitFor("implementer");
  first.signal("SIGINT");
  const stopped = await first.ended;
  expect([stopped.status, JSON.parse(stopped.stdout).status]).toEqual([1, "cancelled"]);

  project.model.script(TYPO_AGENTS);
  const resumed = await project.json(["resume"]);
  expect(resumed).toMatchObject({ exit: 0, status: "success", head: project.git("rev-parse", resumed.branch) });
  expect(resumed.costUsd).toBeGreaterThan(JSON.parse(stopped.stdout).costUsd);
  expect(resumed.stages[0]).toEqual({ name: "plan", status: "passed", fixRounds: 0, findings: [] });
  expect(project.model.requestsOf("planner")).toHaveLength(1);
});

test.each(["heads", "remotes/origin"])(
  "a branch named orchestrate under refs/%s leads to another name",
  async (place) => {
    project = await localProject(TYPO_AGENTS);
    project.git("update-ref", `refs/${place}/orchestrate`, "HEAD");
    expect(await project.json(["run", "Fix the typo"])).toMatchObject({ exit: 0, branch: "orchestrate-fix-the-typo" });
  },
);
