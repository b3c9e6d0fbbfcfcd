import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import pg from "pg";
import { checkDatabase } from "../../src/cli/doctor/database.ts";
import { tempDir } from "../support/folders.ts";
import { say } from "../support/model/index.ts";
import { startPostgres } from "../support/postgres.ts";
import { useScenario } from "../support/use-scenario.ts";
import { orchestrate } from "./command-line.ts";

const { s } = useScenario({ scripts: { "test of the connection": say("OK") } });

test("beside a running server, with the settings in .env, every check passes", async () => {
  await s.repository().openIssue({ title: "Hello", body: "" });
  const cwd = tempDir();
  const variables = { ...s.hub.env, ...s.model.env, ORCHESTRATE_DATA_DIR: s.dataDir };
  const lines = Object.entries(variables).map(([name, value]) => `${name}="${value}"\n`);
  await writeFile(join(cwd, ".env"), lines.join(""));
  const { status, stdout } = await orchestrate(["doctor", "--json"], cwd);
  const { ok, checks } = JSON.parse(stdout);
  // A small disk is a warning, and so is a machine without micromamba.
  expect(
    checks.filter((check) => check.status !== "ok" && !["data folder", "toolchains"].includes(check.name)),
  ).toEqual([]);
  expect(Object.fromEntries(checks.map(({ name, detail }) => [name, detail]))).toMatchObject({
    browser: expect.stringContaining("in the sandbox"),
    database: expect.stringContaining("running server"),
    installations: "acme",
    webhook: expect.stringContaining("last delivery arrived"),
  });
  expect([status, ok]).toEqual([0, true]);
});

test("on a broken machine each failure has its fix, the others still run, and no secret shows", async () => {
  const bin = join(s.dir, "bin");
  await mkdir(bin);
  const refusal = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n";
  await writeFile(join(bin, "bwrap"), refusal, { mode: 0o755 });
  const { status, stdout, stderr } = await orchestrate(["doctor"], s.dir, {
    PATH: `${bin}:${process.env.PATH}`,
    ORCHESTRATE_DATA_DIR: s.dataDir,
    ORCHESTRATE_BROWSER: join(bin, "chromium"),
    DATABASE_URL: `postgres://me:a-long-password-1@/shop?host=${bin}`,
  });
  expect(stdout).toMatch(/^ok +git /m);
  expect(stdout).toMatch(/^FAILED +sandbox .*\n +Fix: .*seccomp=unconfined/m);
  expect(stdout).toMatch(/^FAILED +browser .*\n +Fix: .*ORCHESTRATE_BROWSER/m);
  expect(stdout).toMatch(/^FAILED +model opus .*\n +Fix: Set ANTHROPIC_API_KEY/m);
  expect(stdout).toMatch(/^FAILED +database .*\n +Fix: Check DATABASE_URL/m);
  expect(stdout).toMatch(/^warning +app .*\n +Fix: Run `orchestrate setup`/m);
  expect(stdout).not.toContain("a-long-password-1");
  expect([status, stderr]).toEqual([1, ""]);
});

test("PostgreSQL passes for the database's owner, and fails for a user who cannot create tables", async () => {
  const postgres = await startPostgres();
  try {
    expect(await checkDatabase("", postgres.url)).toEqual({
      status: "ok",
      detail: expect.stringMatching(/^PostgreSQL \d/),
    });
    const admin = new pg.Client(postgres.url);
    await admin.connect();
    await admin.query("create user reader password 'reader'").finally(() => admin.end());
    const asReader = Object.assign(new URL(postgres.url), { username: "reader", password: "reader" }).href;
    expect((await checkDatabase("", asReader)).fix).toContain("the database's owner");
  } finally {
    await postgres.close();
  }
});
