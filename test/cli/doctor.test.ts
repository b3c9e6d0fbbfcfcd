import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "@jest/globals";
import { readServerSettings } from "../../src/app/server-settings.ts";
import { checkApp } from "../../src/cli/doctor/github.ts";
import { checkDataFolder, checkGit } from "../../src/cli/doctor/machine.ts";
import { checkModels } from "../../src/cli/doctor/models.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { readManifest } from "../../src/github/manifest.ts";
import { tempDir } from "../support/folders.ts";
import { startGitHub } from "../support/github/stand-in.ts";
import { say, spendLimit, startModel } from "../support/model/index.ts";

async function byName(checks) {
  const all = {};
  for await (const { name, status, detail, fix } of checks) all[name] = [status, detail, fix].join(" | ");
  return all;
}

describe("the App", () => {
  let hub: Awaited<ReturnType<typeof startGitHub>>;
  afterEach(async () => {
    await hub.close();
    expect(hub.violations).toEqual([]);
  });
  const examine = (env = {}) => byName(checkApp(readServerSettings({ ...hub.env, ...env })));

  test("names the permission that it lacks, on the App and on the installation", async () => {
    hub = await startGitHub({ permissions: { ...(await readManifest()).default_permissions, contents: "read" } });
    expect(await examine()).toMatchObject({
      app: expect.stringMatching(/^failed.*lacks contents: write.*Permissions & events/),
      installations: expect.stringMatching(/^failed.*acme has not granted contents: write/),
    });
  });

  test("tells wrong credentials from a key that cannot be read, and goes no further", async () => {
    hub = await startGitHub();
    expect(await examine({ APP_ID: "999999" })).toEqual({ app: expect.stringMatching(/^failed.*Check APP_ID/) });
    expect(await examine({ PRIVATE_KEY: "nonsense" })).toEqual({ app: expect.stringMatching(/^failed.*\.pem file/) });
  });

  test("finds an owner that is not served, and an App that is installed nowhere", async () => {
    hub = await startGitHub();
    expect((await examine({ ORCHESTRATE_OWNERS: "other" })).installations).toMatch(/^failed.*ORCHESTRATE_OWNERS/);
    await hub.uninstall();
    expect((await examine()).installations).toMatch(/^failed.*\/installations\/new/);
  });

  test("finds a webhook address that the server does not listen on, and a delivery that failed", async () => {
    hub = await startGitHub();
    const repo = hub.createRepository({ files: { "README.md": "# Shop\n" } });
    hub.deliverTo(`${hub.url}/`);
    expect((await examine({ ORCHESTRATE_PUBLIC_URL: "https://bot.example.com/" })).webhook).toMatch(
      /^failed.*to https:\/\/bot\.example\.com\/api\/github\/webhooks\./,
    );
    expect((await examine({ WEBHOOK_PROXY_URL: `${hub.url}/channel` })).webhook).toMatch(/^failed.*WEBHOOK_PROXY_URL/);
    hub.deliverTo(`${hub.url}/api/github/webhooks`);
    expect((await examine()).webhook).toMatch(/^ok.*no delivery/);
    hub.deliverTo(undefined);
    await repo.openIssue({ title: "Missed", body: "" });
    hub.deliverTo(`${hub.url}/api/github/webhooks`);
    expect((await examine()).webhook).toMatch(/^warning.*last delivery.*failed.*WEBHOOK_SECRET/);
  });
});

describe("the models", () => {
  let model: Awaited<ReturnType<typeof startModel>>;
  beforeAll(async () => {
    model = await startModel({ "test of the connection": say("OK") });
  });
  afterAll(() => model.close());
  const examine = async (env = {}) => byName(checkModels((await readOperator({ ...model.env, ...env })).model));

  test("each gets one short message, and one without a price gets none", async () => {
    expect(await examine({ ORCHESTRATE_MODEL_SONNET: "my-model" })).toEqual({
      "model opus": expect.stringMatching(/^ok.*claude-opus/),
      "model sonnet": expect.stringMatching(/^failed.*ORCHESTRATE_MODEL_PRICES/),
      "model haiku": expect.stringMatching(/^ok.*claude-haiku/),
    });
    expect(model.requests.map(({ body }) => body.max_tokens)).toEqual([16, 16]);
  });

  test("a wrong key is reported once", async () => {
    expect(Object.values(await examine({ ANTHROPIC_API_KEY: "wrong-key" }))).toEqual([
      expect.stringMatching(/^failed.*refused the key.*ANTHROPIC_AUTH_TOKEN\.$/),
      expect.stringMatching(/^skipped/),
      expect.stringMatching(/^skipped/),
    ]);
  });

  test("a spend limit is named", async () => {
    model.inject(spendLimit());
    expect((await examine())["model opus"]).toMatch(/^failed.*spend limit.*add credit/);
  });
});

describe("the machine", () => {
  let dir: string;
  beforeAll(async () => {
    dir = tempDir();
  });

  test("a git that is missing or old fails", async () => {
    expect(await checkGit({ PATH: dir })).toMatchObject({ status: "failed", detail: "git is not on the PATH." });
    await writeFile(join(dir, "git"), "#!/bin/sh\necho 'git version 2.34.1 (Apple Git-1)'\n", { mode: 0o755 });
    expect(await checkGit({ PATH: dir })).toMatchObject({ status: "failed", detail: "git 2.34.1 is too old." });
  });

  test("a data folder may be missing, but not lie under a file", async () => {
    await writeFile(join(dir, "file"), "", { mode: 0o755 });
    const statusOf = async (path: string) =>
      (await checkDataFolder(await readOperator({ ORCHESTRATE_DATA_DIR: join(dir, path) }))).status;
    expect(await statusOf("not/yet")).not.toBe("failed");
    expect(await statusOf("file/data")).toBe("failed");
  });
});
