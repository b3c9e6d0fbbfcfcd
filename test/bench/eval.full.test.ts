import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { applyChange } from "../../bench/eval/change.ts";
import { CHANGES } from "../../bench/eval/changes.ts";
import { score, scoreTable } from "../../bench/eval/score.ts";
import { prepare, tryChange } from "../../bench/eval/trial.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { packagePath } from "../../src/config/package-root.ts";
import { tempDir, writeFiles } from "../support/folders.ts";
import { httpError, startModel } from "../support/model/index.ts";
import { DISCOUNT, DISCOUNT_TEST, SHIPPING, SHOP, TAX } from "../support/projects/index.ts";
import { advocate, notReal, real, swarmFinding } from "../support/scripts/index.ts";

const EXAMPLE = packagePath("examples/tasks");
const dir = tempDir();

test("there are at least 20 changes, with and without a bug, and each fits the example", () => {
  const sites = CHANGES.map((change) => applyChange(EXAMPLE, change).sites.length);
  expect(new Set(CHANGES.map(({ name }) => name)).size).toBe(CHANGES.length);
  expect(sites.filter((count) => count > 0).length).toBeGreaterThanOrEqual(10);
  expect(sites.filter((count) => count === 0).length).toBeGreaterThanOrEqual(10);
});

test.each(CHANGES.filter(({ works }) => works))("$name works if and only if it has no planted bug", async (change) => {
  const root = join(dir, change.name);
  cpSync(join(EXAMPLE, "server"), join(root, "server"), { recursive: true });
  writeFiles(root, {
    "package.json": '{ "type": "module" }',
    ...Object.fromEntries(applyChange(EXAMPLE, change).files),
  });
  const { createApi } = await import(join(root, "server/api.js"));
  const { TaskStore } = await import(join(root, "server/store.js"));
  const server = createServer(createApi(new TaskStore())).listen(0, "127.0.0.1");
  await once(server, "listening");
  const call = async (method, path, body) => {
    const address = `http://127.0.0.1:${server.address().port}${path}`;
    const response = await fetch(address, { method, body: JSON.stringify(body) });
    expect(response.status).toBeLessThan(500);
    return { status: response.status, body: await response.json().catch(() => undefined) };
  };
  expect(await change.works(call).finally(() => server.close())).toBe(!change.bug);
});

test("one scan is scored alone, after a debate, and after a debate with reproductions", async () => {
  const app = join(dir, "shop");
  const work = join(dir, "work");
  mkdirSync(work);
  writeFiles(app, { ...SHOP, ...DISCOUNT.cured, ...SHIPPING.cured, ...TAX.cured });
  const breaks = ({ file, charge }) => [file, charge.replacement, charge.quote];
  const changes = [
    {
      name: "planted",
      description: "Simplify.",
      edits: [breaks(DISCOUNT), breaks(SHIPPING)],
      bug: { problem: DISCOUNT.charge.problem, at: [[DISCOUNT.file, "price - percent"]] },
    },
    { name: "spotless", description: "Round tax down.", edits: [breaks(TAX)] },
  ];
  // Words talk the prosecutor out of every charge but that of tax. Only a reproduction saves the true one.
  const position = (_, { firstPrompt }) => (firstPrompt.includes(TAX.charge.title) ? real() : notReal(SHIPPING.charge));
  const model = await startModel({
    ...swarmFinding(DISCOUNT.charge, SHIPPING.charge, TAX.charge),
    prosecutor: advocate((id, request) =>
      id === "F001" && request.tools.includes("shell") && request.firstPrompt.includes(DISCOUNT.charge.title)
        ? real({ reproduction: DISCOUNT_TEST })
        : position(id, request),
    ),
    defender: advocate(position),
  });
  try {
    const operator = await readOperator({ PATH: process.env.PATH, HOME: dir, ...model.env });
    const bench = { app, dir: work, operator, signal: new AbortController().signal };
    prepare(bench);
    const scores = score([await tryChange(bench, changes[0]), await tryChange(bench, changes[1])]);

    expect(
      scoreTable(scores)
        .split("\n")
        .map((row) => row.trim().split(/ {2,}/).slice(0, 4)),
    ).toEqual([
      ["precision", "recall", "false alarms", "cost"],
      ["scanners alone", "33% (1/3)", "100% (1/1)", "100% (1/1)"],
      ["with debate", "0% (0/1)", "0% (0/1)", "100% (1/1)"],
      ["with reproductions", "50% (1/2)", "100% (1/1)", "100% (1/1)"],
      ["proved only", "100% (1/1)", "100% (1/1)", "0% (0/1)"],
    ]);
    const [scan, debate, reproductions] = scores.map(({ costUsd }) => costUsd);
    expect([scan > 0, debate > scan, reproductions > scan]).toEqual([true, true, true]);
    expect(model.requestsOf("scanner")).toHaveLength(3);
    expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/planted|spotless/);

    model.script({ "team-lead": httpError(401) });
    await expect(tryChange(bench, changes[1])).rejects.toMatchObject({ code: "model-key" });
  } finally {
    await model.close();
  }
});

test("without a key it says so in one line", () => {
  const args = ["--import", packagePath("scripts/typescript.mjs"), packagePath("bench/eval/run.ts")];
  const ended = spawnSync(process.execPath, args, { env: { PATH: process.env.PATH, HOME: dir }, encoding: "utf8" });
  expect(ended).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(/^.*Set ANTHROPIC_API_KEY.*\n$/),
  });
});
