import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { submit } from "../support/model/index.ts";
import { localProject } from "./local-project.ts";

const SETTINGS = ".github/orchestrate.yml";
const NO_KEY = { env: { ANTHROPIC_API_KEY: "", ANTHROPIC_BASE_URL: "" } };

let project: Awaited<ReturnType<typeof localProject>>;
afterEach(() => project.close());
const written = () => readFileSync(join(project.root, SETTINGS), "utf8");

test("with no key, what was detected is added to the file, once", async () => {
  project = await localProject({}, { "go.mod": "", "a_test.go": "", [SETTINGS]: "# Ours\nbudget_usd: 5" });
  expect(await project.run(["init"], NO_KEY)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("not been tried"),
  });
  const text = written();
  expect(text).toBe(
    "# Ours\nbudget_usd: 5\ncommands:\n  install: go mod download\n  check: go vet ./...\n  test: go test -count=1 ./...\n",
  );
  expect(await project.run(["init"], NO_KEY)).toMatchObject({ status: 1, stderr: expect.stringContaining("already") });
  expect(written()).toBe(text);
});

test("where nothing is detected, `check` warns, and only an agent's verified settings are written", async () => {
  const setup = ["sh missing.sh", "sh check.sh"].map((test) =>
    submit({ settings: `commands:\n  test: ${test}`, explanation: "Found." }),
  );
  project = await localProject({ setup }, { "check.sh": "test -f check.sh" });
  expect((await project.json(["check"])).warnings).toMatchObject([
    { message: expect.stringContaining("orchestrate init") },
  ]);
  expect(await project.run(["init"], NO_KEY)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("No commands"),
  });
  expect(existsSync(join(project.root, SETTINGS))).toBe(false);

  expect(await project.run(["init"])).toMatchObject({ status: 0, stderr: expect.stringContaining("The agent cost") });
  expect(written()).toBe("commands:\n  test: sh check.sh\n");
});
