import { afterEach, expect, test } from "@jest/globals";
import { readOperator } from "../../src/config/operator/read.ts";
import type { AppLease } from "../../src/testbed/apps.ts";
import { Testbed } from "../../src/testbed/testbed.ts";
import { configured } from "../config/configured.ts";
import { temporaryWorkspace } from "../support/git.ts";
import { testPolicy } from "../support/sandbox.ts";
import { sh } from "../workspace/writer.ts";
import { settings } from "./app-project.ts";

// It reads everything once, as a server without hot reloading does.
const server = (name) => `
const text = ["${name}", ...["node_modules/version", "database"].map((file) => require("node:fs").readFileSync(file))];
require("node:http").createServer((_, out) => out.setHeader("content-type", "text/html").end(text.join(" "))).listen(3000);
`;
const SETTINGS = settings({
  commands: { install: "mkdir -p node_modules && cp requirements.txt node_modules/version" },
  app: { setup: "cat migrations/* >> database", url: "http://localhost:3000" },
});

const closers = [];
afterEach(async () => {
  for (const close of closers.splice(0).reverse()) await close();
});

async function openTestbed(name: string) {
  const files = { "server.js": server(name), "requirements.txt": "v1", "migrations/1.sql": "orders" };
  const { repository, workspace, base, close } = await temporaryWorkspace(files);
  const { signal } = new AbortController();
  const steps = [];
  const testbed = new Testbed({
    ...{ repository, workspace, start: base, signal, policy: testPolicy(), warn: () => {} },
    settings: (await configured(SETTINGS)).settings,
    operator: await readOperator({ PATH: process.env.PATH }),
    announce: (step) => steps.push(step),
  });
  // A lease that has been released can be used again.
  const lease = await testbed.apps.lease(async (given) => given);
  closers.push(close, () => lease.release());
  async function commit(changes: Record<string, string>): Promise<void> {
    const before = await workspace.snapshot();
    for (const [path, content] of Object.entries(changes)) await workspace.tree.writeFile(path, content);
    await workspace.commit(await workspace.changesSince(before), "Change the app");
  }
  return { testbed, lease, steps, commit };
}

async function homePage(lease: AppLease): Promise<string> {
  const { tree, url } = await lease.app();
  return sh(tree, `node -e 'fetch("${url}").then(async (answer) => console.log(await answer.text()))'`);
}

test("the next start has the changed code, migrations and packages, and none of the old data", async () => {
  const { testbed, steps, commit } = await openTestbed("old");
  expect(await testbed.apps.lease(homePage)).toBe("old v1 orders");

  await commit({ "server.js": server("new"), "migrations/1.sql": "carts", "migrations/2.sql": "+prices" });
  expect(await testbed.apps.lease(homePage)).toBe("new v1 carts+prices");

  await commit({ "requirements.txt": "v2" });
  expect(await testbed.apps.lease(homePage)).toBe("new v2 carts+prices");
  expect(steps.join(" ")).toBe("install setup dev setup dev install setup dev");
});

test("two runs on the same port do not meet", async () => {
  const [first, second] = [await openTestbed("first"), await openTestbed("second")];
  expect((await first.lease.app()).url).toBe((await second.lease.app()).url);
  expect(await homePage(first.lease)).toBe("first v1 orders");
  expect(await homePage(second.lease)).toBe("second v1 orders");
  await first.lease.release();
  expect(await homePage(second.lease)).toBe("second v1 orders");
});

test("a wait for the ports ends when its signal aborts, and does not hold up the next user", async () => {
  const { testbed, lease } = await openTestbed("held");
  await lease.tree();
  const cancel = new AbortController();
  const waiting = testbed.apps.lease((next) => next.tree(), cancel.signal);
  cancel.abort(new Error("Cancelled"));

  await expect(waiting).rejects.toThrow("Cancelled");
  await lease.release();
  expect(await testbed.apps.lease(homePage)).toBe("held v1 orders");
});
