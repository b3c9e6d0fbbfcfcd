import { stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { withEnvFile } from "../../src/cli/program.ts";
import { copyEmptyDatabase } from "../support/database-template.ts";
import { tempDir } from "../support/folders.ts";
import { startGitHub } from "../support/github/stand-in.ts";
import { faultsOn, startChromium } from "../support/pages.ts";
import { CLI_ENTRY, ServerProcess } from "../support/server-process.ts";
import { orchestrate } from "./command-line.ts";

let hub: Awaited<ReturnType<typeof startGitHub>>;
let browser: Awaited<ReturnType<typeof startChromium>>;
const processes: ServerProcess[] = [];

beforeAll(async () => {
  [hub, browser] = await Promise.all([startGitHub(), startChromium()]);
});
afterAll(async () => {
  await Promise.all(processes.map((process) => process.stop()));
  await Promise.all([hub.close(), browser.close()]);
  expect(hub.violations).toEqual([]);
});

async function start(args: string[], env = {}) {
  const cwd = tempDir();
  const { GITHUB_API_URL, GITHUB_SERVER_URL } = hub.env;
  const process = new ServerProcess({
    args: [...CLI_ENTRY, ...args],
    cwd,
    env: { GITHUB_API_URL, GITHUB_SERVER_URL, ...env },
  });
  processes.push(process);
  const url = (await process.logged(({ msg }) => msg.includes("?state="))).msg.trim();
  return { process, url, envFile: join(cwd, ".env") };
}

async function press(page, ...names: string[]) {
  for (const name of names) await page.getByRole("button", { name, exact: true }).click();
}

test("a person registers an organisation's App in the browser, mending a wrong answer on the way", async () => {
  const { process, url, envFile } = await start(["setup", "--org", "acme"]);
  expect(await faultsOn(url)).toEqual([]);
  const { page, errors } = await browser.open();
  await page.goto(url);
  await page.getByLabel("Address").fill('"><b>no address');
  await page.getByLabel("API key").fill(" sk-ant-typed-key ");
  await press(page, "Continue");
  expect(await page.getByRole("alert").innerText()).toContain("not a plain web address");
  expect(await page.getByLabel("Address").inputValue()).toBe('"><b>no address');
  await page.getByLabel("Address").fill("bot.example.com");
  await press(page, "Continue", "Continue to GitHub", "Create GitHub App");
  await page.getByRole("link", { name: "Install the App" }).click();
  await page.waitForURL(`${hub.url}/apps/*/installations/new`);

  expect(await process.exited).toBe(0);
  expect(errors.filter((error) => !/status of (422|404)/.test(error))).toEqual([]);
  expect(hub.manifests.at(-1)).toMatchObject({
    organization: "acme",
    manifest: {
      public: false,
      hook_attributes: { url: "https://bot.example.com/api/github/webhooks" },
      default_permissions: { contents: "write" },
    },
  });
  expect(JSON.stringify(hub.manifests)).not.toContain("typed-key");
  expect(withEnvFile({}, envFile)).toEqual({
    APP_ID: hub.env.APP_ID,
    PRIVATE_KEY: Buffer.from(hub.credentials.privateKey).toString("base64"),
    WEBHOOK_SECRET: hub.env.WEBHOOK_SECRET,
    ORCHESTRATE_PUBLIC_URL: "https://bot.example.com",
    ANTHROPIC_API_KEY: "sk-ant-typed-key",
  });
  expect((await stat(envFile)).mode & 0o777).toBe(0o600);
  expect(process.output).not.toContain(hub.env.WEBHOOK_SECRET);
});

test("without credentials `serve --setup` registers a person's App, and then answers as that App", async () => {
  const data = join(tempDir(), "data");
  await copyEmptyDatabase(data);
  const { process, url } = await start(["serve", "--setup"], {
    HOST: "127.0.0.1",
    PORT: "0",
    ORCHESTRATE_DATA_DIR: data,
  });
  const { page } = await browser.open();
  await page.goto(url);
  await page.getByLabel("Address").fill("https://bot.example.com");
  await press(page, "Continue", "Continue to GitHub", "Create GitHub App");
  await process.listening();
  expect(hub.manifests.at(-1).organization).toBeUndefined();

  hub.deliverTo(`${process.url}/api/github/webhooks`);
  const repo = hub.createRepository({ files: { "README.md": "# Shop\n" } });
  const { number } = await repo.openIssue({ title: "Hello", body: "" });
  await repo.comment(number, "/orchestrate help");
  expect((await hub.until(() => repo.botComments(number)[0])).body).toContain("/orchestrate review");
  hub.deliverTo(undefined);
});

test("credentials that are there are never replaced", async () => {
  const cwd = tempDir();
  await writeFile(join(cwd, ".env"), "APP_ID=7\n");
  expect(await orchestrate(["setup"], cwd)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/already set up.*take APP_ID out/),
  });
  expect((await orchestrate(["serve", "--setup"], cwd)).stderr).toContain("WEBHOOK_SECRET is not set");
});
