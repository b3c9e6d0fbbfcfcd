import { lstat, mkdir, readdir, readFile, rm, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { pino } from "pino";
import { readAnswers, registration } from "../../src/app/setup/answers.ts";
import { saveVariables } from "../../src/app/setup/save-variables.ts";
import { startSetup } from "../../src/app/setup/setup-server.ts";
import { withEnvFile } from "../../src/cli/program.ts";
import { resolveHosts } from "../../src/github/hosts.ts";
import { readManifest } from "../../src/github/manifest.ts";
import { tempDir } from "../support/folders.ts";
import { startGitHub } from "../support/github/stand-in.ts";

const webhookPath = "/api/github/webhooks";

describe("the form", () => {
  const hosts = resolveHosts({});
  const answers = (typed, extra = {}) =>
    readAnswers(
      { organisation: "", address: "bot.example.com", modelKey: "", ...typed },
      { hosts, webhookPath, ...extra },
    );

  test.each([" bot.example.com ", "https://BOT.example.com/", "https://bot.example.com/api/github/webhooks/"])(
    "%j leads GitHub to the path that the server listens on",
    (address) => {
      expect(answers({ address })).toMatchObject({
        webhookUrl: "https://bot.example.com/api/github/webhooks",
        variables: { ORCHESTRATE_PUBLIC_URL: "https://bot.example.com" },
      });
    },
  );

  test("a smee channel is the webhook's whole address, and never the App's homepage", () => {
    expect(answers({ address: "smee.io/AbC123", organisation: "acme" })).toEqual({
      organisation: "acme",
      webhookUrl: "https://smee.io/AbC123",
      homepage: "https://github.com/acme",
      variables: { WEBHOOK_PROXY_URL: "https://smee.io/AbC123" },
    });
    const own = "https://smee.example.com/abc";
    expect(answers({ address: own }, { webhookProxyUrl: own }).webhookUrl).toBe(own);
  });

  test.each(["acme", " @acme ", "https://github.com/acme/", "https://github.com/orgs/acme"])(
    "%j names the organisation",
    (organisation) => expect(answers({ organisation }).organisation).toBe("acme"),
  );

  test.each([
    [{ address: "" }, "not a plain web address"],
    [{ address: "ftp://example.com" }, "not a plain web address"],
    [{ address: "https://me:pw@example.com" }, "not a plain web address"],
    [{ address: "http://localhost:3000" }, "GitHub cannot reach localhost"],
    [{ address: "https://smee.io/new" }, "not a channel"],
    [{ organisation: "acme/shop" }, "not an organisation's name"],
    [{ organisation: "@" }, "not an organisation's name"],
    [{ modelKey: "key\nAPP_ID=1" }, "characters that no key has"],
  ])("%j is refused", (typed, message) => expect(() => answers(typed)).toThrow(message));

  test("a long organisation still gives a name that GitHub takes", async () => {
    const at = { hosts, redirectUrl: "http://127.0.0.1:1/created/0", state: "s" };
    const { manifest } = registration(await readManifest(), answers({ organisation: "a".repeat(39) }), at);
    expect(JSON.parse(manifest).name).toHaveLength(34);
  });
});

describe("saving", () => {
  test("keeps the other lines of a file from Windows, and replaces empty placeholders", async () => {
    const path = join(tempDir(), ".env");
    await writeFile(path, "\uFEFFAPP_ID=\r\n# café\r\nexport WEBHOOK_SECRET = \r\nMY_APP_ID=7", { mode: 0o644 });
    await saveVariables(path, { APP_ID: "12", WEBHOOK_SECRET: "a#b c" });
    expect(await readFile(path, "utf8")).toBe("# café\r\nMY_APP_ID=7\nAPP_ID=12\nWEBHOOK_SECRET='a#b c'\n");
    expect(withEnvFile({}, path)).toEqual({ MY_APP_ID: "7", APP_ID: "12", WEBHOOK_SECRET: "a#b c" });
    expect((await stat(path)).mode & 0o777).toBe(0o600);
  });

  test("writes through a link", async () => {
    const here = tempDir();
    await writeFile(join(here, "real"), "PORT=1\n");
    await symlink("real", join(here, ".env"));
    await saveVariables(join(here, ".env"), { APP_ID: "12" });
    expect((await lstat(join(here, ".env"))).isSymbolicLink()).toBe(true);
    expect(await readFile(join(here, "real"), "utf8")).toBe("PORT=1\nAPP_ID=12\n");
  });
});

describe("the page's server", () => {
  let hub: Awaited<ReturnType<typeof startGitHub>>;
  const servers = [];
  beforeAll(async () => {
    hub = await startGitHub();
  });
  afterAll(() => Promise.all([hub.close(), ...servers.map((server) => server.close())]));

  async function start(envFile: string, port = 0) {
    const hosts = resolveHosts({ apiUrl: hub.env.GITHUB_API_URL, serverUrl: hub.env.GITHUB_SERVER_URL });
    const given = { organisation: "", address: "", hasModelKey: true, serves: false, log: pino({ level: "silent" }) };
    servers.push(await startSetup({ ...given, hosts, webhookPath, envFile, port }));
    return servers.at(-1);
  }
  const post = (url: string, fields) => fetch(url, { method: "POST", body: new URLSearchParams(fields) });
  const attribute = (page: string, name: string) =>
    new RegExp(`${name}="([^"]*)"`).exec(page)[1].replaceAll("&quot;", '"').replaceAll("&amp;", "&");

  /** The address that GitHub sends the browser back to. */
  async function register(url: string, address = "bot.example.com") {
    const page = await (await post(url, { address })).text();
    const confirmation = await post(attribute(page, "action"), { manifest: attribute(page, "value") });
    return attribute(await confirmation.text(), "href");
  }

  test("does nothing for a request without the printed secret", async () => {
    const here = tempDir();
    const server = await start(join(here, ".env"));
    const back = await register(server.url);
    const { origin, hostname } = new URL(server.url);
    const answers = [await fetch(origin), await post(origin, {}), await fetch(back.replace(/state=\w+/, "state=0"))];
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 403]);
    expect(hostname).toBe("127.0.0.1");
    expect(await readdir(here)).toEqual([]);
  });

  test("saves the answers that were registered, not those of a later tab", async () => {
    const path = join(tempDir(), ".env");
    const server = await start(path);
    const back = await register(server.url, "first.example.com");
    await post(server.url, { address: "second.example.com" });
    await fetch(back);
    expect(withEnvFile({}, path).ORCHESTRATE_PUBLIC_URL).toBe("https://first.example.com");
  });

  test("keeps the credentials when they cannot be saved, until a reload saves them", async () => {
    const here = tempDir();
    const server = await start(join(here, ".env"));
    const back = await register(server.url);
    await rm(here, { recursive: true });
    expect(await (await fetch(back)).text()).toMatch(/cannot be written[\s\S]*reload this page/);
    await mkdir(here);
    expect((await fetch(back)).status).toBe(200);
    await server.registered;
    expect(withEnvFile({}, join(here, ".env")).APP_ID).toBe(hub.env.APP_ID);
  });

  test("offers a new start for a code that GitHub does not know", async () => {
    const server = await start(join(tempDir(), ".env"));
    const answer = await fetch((await register(server.url)).replace(/code=[\w-]+/, "code=stale"));
    expect(answer.status).toBe(400);
    expect(await answer.text()).toMatch(/works once[\s\S]*Start again/);
  });

  test("does not start where it could not save, or on a port that is taken", async () => {
    const here = tempDir();
    await mkdir(join(here, ".env"));
    await expect(start(join(here, ".env"))).rejects.toMatchObject({ code: "env-file" });
    const { port } = await start(join(here, "other"));
    await expect(start(join(here, "other"), port)).rejects.toMatchObject({ remedy: expect.stringContaining("--port") });
  });
});
