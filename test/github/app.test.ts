import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterEach, describe, expect, test } from "@jest/globals";
import { GitHubApp } from "../../src/github/app.ts";
import { isGitHubHost } from "../../src/github/attachments.ts";
import { resolveHosts } from "../../src/github/hosts.ts";
import { convertManifest, missingPermissions, readManifest } from "../../src/github/manifest.ts";
import { type GitHubStandIn, startGitHub } from "../support/github/stand-in.ts";

describe("the App", () => {
  let hub: GitHubStandIn;
  afterEach(async () => {
    await hub.close();
    expect(hub.violations).toEqual([]);
  });

  test("finds the deliveries that it missed, on any page, and has them sent again", async () => {
    hub = await startGitHub();
    const repo = hub.createRepository();
    const received = [];
    const receiver = createServer(async (request, response) => {
      const signature = `sha256=${createHmac("sha256", hub.env.WEBHOOK_SECRET)
        .update(await text(request))
        .digest("hex")}`;
      if (request.headers["x-hub-signature-256"] === signature) received.push(request.headers["x-github-delivery"]);
      response.end();
    }).unref();
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    await repo.openIssue({ labels: ["orchestrate"] });
    hub.deliverTo(`http://127.0.0.1:${receiver.address().port}/`);
    for (let i = 0; i < 100; i++) await repo.comment(1, "Hello");

    const app = new GitHubApp(hub.credentials);
    const missed = await app.missedDeliveries(new Date(0));
    expect(missed.map(({ id }) => id)).toEqual(["2305843009213693953", "2305843009213693954"]);
    for (const { id } of missed) await app.redeliver(id);
    await hub.delivered();
    receiver.close();
    expect(received.slice(100)).toEqual(missed.map(({ guid }) => guid));
    expect(await app.missedDeliveries(new Date(0))).toEqual([]);
    expect(await app.deliveries(new Date(Date.now() + 60_000))).toEqual([]);
  });

  test("is registered from its manifest, by a code that works once", async () => {
    hub = await startGitHub();
    const manifest = JSON.stringify({ ...(await readManifest()), url: hub.url, redirect_url: hub.url });
    await fetch(`${hub.url}/settings/apps/new`, { method: "POST", body: new URLSearchParams({ manifest }) });
    const [{ code, manifest: posted }] = hub.manifests;
    expect(posted.public).toBe(false);
    const created = await convertManifest(code, hub.credentials);
    expect(created).toMatchObject({ privateKey: hub.env.PRIVATE_KEY, webhookSecret: hub.env.WEBHOOK_SECRET });
    await expect(convertManifest(code, hub.credentials)).rejects.toMatchObject({ code: "manifest-code" });
  });

  test("names a permission that the installation lacks", async () => {
    const manifest = await readManifest();
    hub = await startGitHub({ permissions: { ...manifest.default_permissions, issues: "read" } });
    const repo = hub.createRepository();
    await repo.openIssue();
    const app = new GitHubApp(hub.credentials);
    expect(missingPermissions(manifest, (await app.installations())[0])).toEqual(["issues: write"]);
    expect(missingPermissions(manifest, { ...(await app.details()), events: ["issues"] })).toContain(
      "event issue_comment",
    );
    const comment = app.repository(repo.address).issues.commentOnce(1, "k", "Hello");
    await expect(comment).rejects.toMatchObject({
      code: "github-forbidden",
      remedy: expect.stringContaining("app.yml"),
    });
  });

  test("says so when it was removed", async () => {
    hub = await startGitHub();
    const client = new GitHubApp(hub.credentials).repository(hub.createRepository().address);
    await client.get();
    await hub.uninstall();
    await expect(client.get()).rejects.toMatchObject({ code: "github-not-found" });
  });
});

test.each([
  [{}, "https://api.github.com", "https://github.com"],
  [{ apiUrl: "https://api.github.com/", serverUrl: "" }, "https://api.github.com", "https://github.com"],
  [{ apiUrl: " https://git.example/api/v3/ " }, "https://git.example/api/v3", "https://git.example"],
  [{ serverUrl: "https://git.example:8443" }, "https://git.example:8443/api/v3", "https://git.example:8443"],
  [{ serverUrl: "https://acme.ghe.com" }, "https://api.acme.ghe.com", "https://acme.ghe.com"],
])("the addresses follow from %j", (given, apiUrl, serverUrl) => {
  expect(resolveHosts(given)).toEqual({ apiUrl, serverUrl });
});

test("an address without its scheme is refused by the variable's name", () => {
  expect(() => resolveHosts({ apiUrl: "git.example:8443" })).toThrow("GITHUB_API_URL");
});

test.each([
  ["https://github.com/user-attachments/assets/1", "https://github.com", true],
  ["https://private-user-images.githubusercontent.com/1.png", "https://github.com", true],
  ["https://media.git.example/user/1/files/2", "https://git.example", true],
  ["https://user-images.githubusercontent.com/1.png", "https://git.example", false],
  ["https://github.com.other.example/1.png", "https://github.com", false],
  ["https://github.com@other.example/1.png", "https://github.com", false],
  ["https://github.com:8443/1.png", "https://github.com", false],
  ["http://github.com/1.png", "https://github.com", false],
])("%s is one of the hosts of %s: %s", (address, server, expected) => {
  expect(isGitHubHost(new URL(address), server)).toBe(expected);
});
