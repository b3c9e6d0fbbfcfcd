import { readFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { readServerSettings, serverVariables, servesOwner } from "../../src/app/server-settings.ts";

const env = { APP_ID: "1", PRIVATE_KEY: "key", WEBHOOK_SECRET: "secret" };

test.each([
  [{ WEBHOOK_SECRET: undefined }, "WEBHOOK_SECRET is not set."],
  [{ WEBHOOK_SECRET: " " }, "WEBHOOK_SECRET is not set."],
  [{ APP_ID: "my-app" }, "APP_ID is not valid."],
  [{ PRIVATE_KEY: "" }, "PRIVATE_KEY is not set."],
  [{ PRIVATE_KEY: "", PRIVATE_KEY_PATH: "no-such.pem" }, "PRIVATE_KEY_PATH cannot be read"],
  [{ PORT: "eighty" }, "PORT is not valid."],
  [{ ORCHESTRATE_RUNS_AT_ONCE: "0" }, "ORCHESTRATE_RUNS_AT_ONCE is not valid."],
  [{ DATABASE_URL: "mysql://user:password@host" }, "DATABASE_URL is not valid."],
])("%j is refused", (change, message) => {
  expect(() => readServerSettings({ ...env, ...change })).toThrow(message);
});

test("a refusal says what the variable should be", () => {
  expect(() => readServerSettings({ ...env, PORT: "70000" })).toThrow(
    expect.objectContaining({ remedy: "Set it to a whole number from 0 to 65535." }),
  );
});

test("a role of its own needs a shared database", () => {
  expect(() => readServerSettings(env, "worker")).toThrow("needs a database that other processes can reach");
});

test("empty and padded values read like clean ones", () => {
  const settings = readServerSettings({ ...env, PORT: "", LOG_LEVEL: " DEBUG\r", ORCHESTRATE_OWNERS: "@Acme, other" });
  expect(settings).toMatchObject({ port: 3000, logLevel: "debug" });
  expect(["ACME", "other", "acme-evil"].map((owner) => servesOwner(settings, owner))).toEqual([true, true, false]);
});

test("the manual has every variable", () => {
  const manual = ["docs/hosting.md", "docs/operations.md"].map((page) => readFileSync(page, "utf8")).join("\n");
  expect(Object.keys(serverVariables.shape).filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
