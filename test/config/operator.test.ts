// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the operator's file names variables in this form

import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { sandboxPolicy } from "../../src/config/operator/policy.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { tempDir } from "../support/folders.ts";

const operatorFile = (text: string) => ({
  ORCHESTRATE_OPERATOR_FILE: join(tempDir({ "operator.yml": text }), "operator.yml"),
});

test("empty variables read as unset", async () => {
  const names = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "ORCHESTRATE_DATA_DIR",
    "ORCHESTRATE_SANDBOX",
    "ORCHESTRATE_MODEL_PRICES",
    "ORCHESTRATE_MAX_BUDGET_USD",
    "ORCHESTRATE_AGENTS_DIR",
  ];
  const operator = await readOperator({ HOME: "/home/op", ...Object.fromEntries(names.map((name) => [name, ""])) });
  expect(operator).toMatchObject({
    dataDir: "/home/op/.local/share/orchestrate",
    model: { apiKey: undefined, baseUrl: undefined, prices: {} },
    sandbox: { mode: "bubblewrap" },
    maxBudgetUsd: 100,
    dailyBudgetUsd: 100,
    secrets: [],
  });
});

test("the variables are read, and the secret ones are listed for redaction", async () => {
  const operator = await readOperator({
    HOME: "/home/op",
    ANTHROPIC_API_KEY: "canary-key\n",
    ANTHROPIC_CUSTOM_HEADERS: "X-Team: platform\nX-Auth: Bearer canary-header",
    WEBHOOK_SECRET: "canary-webhook",
    DATABASE_URL: "postgres://app:orchestrate@db/app",
    ORCHESTRATE_DATA_DIR: "~/data",
    ORCHESTRATE_SANDBOX: "None",
    ORCHESTRATE_ALLOWED_HOSTS: "a.example.com, *.example.org:8443",
    ORCHESTRATE_MODEL_OPUS: "big",
    ORCHESTRATE_MODEL_PRICES: '{"big": {"input": 10, "output": 50, "cacheRead": 0}}',
    ORCHESTRATE_RUN_MINUTES: "0.5",
  });
  expect(operator).toMatchObject({
    dataDir: "/home/op/data",
    sandbox: { mode: "none", allowedHosts: ["a.example.com", "*.example.org:8443"] },
    runTimeLimitMs: 30_000,
    model: {
      apiKey: "canary-key",
      headers: { "X-Team": "platform", "X-Auth": "Bearer canary-header" },
      aliases: { opus: "big" },
      prices: { big: { input: 10, output: 50, cacheWrite5m: 12.5, cacheWrite1h: 20, cacheRead: 0 } },
    },
  });
  expect(operator.secrets.sort()).toEqual(["app:orchestrate@", "canary-header", "canary-key", "canary-webhook"]);
});

test.each([
  ["ORCHESTRATE_SANDBOX", "off"],
  ["ORCHESTRATE_MAX_BUDGET_USD", "lots"],
  ["ORCHESTRATE_DAILY_BUDGET_USD", "-1"],
  ["ORCHESTRATE_RUN_MINUTES", "99999999"],
  ["ORCHESTRATE_MODEL_PRICES", "{oops"],
  ["ORCHESTRATE_MODEL_PRICES", '{"m": {"input": 1}}'],
  ["ORCHESTRATE_ALLOWED_HOSTS", "https://example.com"],
  ["ORCHESTRATE_AGENTS_DIR", "no/such/folder"],
  ["ORCHESTRATE_OPERATOR_FILE", "no/such/file.yml"],
  ["ORCHESTRATE_SIGNING_NAME", "Bot"],
  ["ANTHROPIC_BASE_URL", "gateway.example.com"],
  ["ANTHROPIC_CUSTOM_HEADERS", "no colon"],
])("%s=%s is refused by name", async (name, value) => {
  const fault = await readOperator({ [name]: value }).catch((error) => error);
  expect(fault.code).toBe("operator-setting");
  expect(`${fault.message} ${fault.remedy}`).toContain(name);
});

const GRANTS = `
grants:
  - repository: acme/*
    hosts: fonts.example.com
  - repository: acme/shop
    secrets:
      PASSWORD: \${SHOP_PASSWORD}
    services:
      - { host: db.internal, port: 5432, local_port: 15432 }
`;

test("a grant reaches the repositories that match, and never a fork's code", async () => {
  const operator = await readOperator({
    ...operatorFile(GRANTS),
    SHOP_PASSWORD: "canary-shop",
    ORCHESTRATE_ALLOWED_HOSTS: "all.example.com",
  });
  const granted = (name: string, trusted = true) => {
    const { env, allowedHosts, services } = sandboxPolicy(operator, name, trusted);
    return { env, allowedHosts, services };
  };
  const nothing = { env: {}, allowedHosts: ["all.example.com"], services: [] };
  const hosts = ["all.example.com", "fonts.example.com"];
  expect(granted("Acme/Shop")).toEqual({
    env: { PASSWORD: "canary-shop" },
    allowedHosts: hosts,
    services: [{ host: "db.internal", port: 5432, localPort: 15432 }],
  });
  expect(granted("acme/.github")).toEqual({ ...nothing, allowedHosts: hosts });
  expect(granted("acme-other/shop")).toEqual(nothing);
  expect(granted("acme/shop", false)).toEqual(nothing);
  expect(operator.secrets).toEqual(["canary-shop"]);
});

test("a mistake in the operator's file gives its line", async () => {
  await expect(readOperator(operatorFile(GRANTS))).rejects.toThrow("operator.yml:7: SHOP_PASSWORD is not set");
  await expect(readOperator(operatorFile("\ngrant: []"))).rejects.toThrow(/operator\.yml:2: .*Did you mean "grants"/);
});
