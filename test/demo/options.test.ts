import { expect, test } from "@jest/globals";
import { readOptions } from "../../demo/options.ts";
import { projectPath } from "../support/server-process.ts";

const KEY = { ANTHROPIC_API_KEY: "key" };

test("a scripted demo takes the machine's settings, and neither the user's key nor their data", () => {
  const env = { ...KEY, ORCHESTRATE_SANDBOX: "none", ORCHESTRATE_DATA_DIR: "/data", ORCHESTRATE_MODEL_OPUS: "other" };
  expect(readOptions([], env).env).toStrictEqual({ ORCHESTRATE_SANDBOX: "none" });
});

test("a live demo takes the user's model settings, and none of the stand-in's", () => {
  expect(readOptions(["--live"], { ANTHROPIC_AUTH_TOKEN: "token" }).env).toStrictEqual({
    ANTHROPIC_AUTH_TOKEN: "token",
    ANTHROPIC_API_KEY: undefined,
    ANTHROPIC_BASE_URL: undefined,
  });
});

test("a folder is found from where npm was called", () => {
  const args = ["--live", "--folder", "tasks/", "--title", "Sort", "--body", "By date"];
  expect(readOptions(args, { ...KEY, INIT_CWD: projectPath("examples") })).toMatchObject({
    folder: projectPath("examples/tasks"),
    name: "tasks",
    issue: { title: "Sort", body: "By date" },
  });
});

test.each([
  [["--live"], { ANTHROPIC_API_KEY: " " }, "needs a key"],
  [["--title", "Sort"], KEY, "only the example's own issue"],
  [["--live", "--folder", "."], KEY, "has no title"],
  [["--live", "--title", "Sort", "--folder", projectPath("package.json")], KEY, "is not a folder"],
  [["--lvie"], KEY, "Unknown option '--lvie'"],
  [[], { npm_config_live: "true" }, "npm took --live"],
])("%j is refused", (args, env, message) => {
  expect(() => readOptions(args, env)).toThrow(message);
});
