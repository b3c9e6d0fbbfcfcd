import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "@jest/globals";
import { startPostgres } from "../support/postgres.ts";
import { type Scenario, startScenario } from "../support/scenario.ts";
import { answers, changesReadme, held, neverPlans } from "../support/scripts/index.ts";
import { useScenario } from "../support/use-scenario.ts";

async function commanded(s: Scenario) {
  const repo = s.repository();
  await repo.openIssue();
  await repo.comment(1, "/orchestrate");
  return repo;
}

describe("one process with the embedded database", () => {
  const { s, seen } = useScenario();

  const webhookUrl = () => `${s.server.url}/api/github/webhooks`;
  const signed = (body: string, secret = s.hub.env.WEBHOOK_SECRET) => ({
    "x-github-event": "issues",
    "x-github-delivery": "a-delivery",
    "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  });

  test("it does not start without a webhook secret, or on a folder that is in use", async () => {
    const [secretless, second] = [s.launch([], { WEBHOOK_SECRET: undefined }), s.launch()];
    expect([await secretless.exited, await second.exited]).toEqual([1, 1]);
    expect(secretless.output).toContain("WEBHOOK_SECRET is not set");
    expect(second.output).toContain("Another Orchestrate process");
  });

  test("unsigned, wrongly signed and malformed deliveries are refused", async () => {
    const post = async (body: string, headers: object) =>
      (await fetch(webhookUrl(), { method: "POST", body, headers })).status;
    expect(await post("{}", {})).toBe(400);
    expect(await post("{}", signed("{}", "another secret"))).toBe(401);
    expect(await post("{", signed("{"))).toBe(400);
    expect(await post('{"issue":1}', signed('{"issue":1}'))).toBe(400);
    expect(await post("{}", signed("{}"))).toBe(200);
    expect([(await fetch(webhookUrl())).status, (await fetch(`${s.server.url}/healthz`)).status]).toEqual([405, 200]);
  });

  test.each([
    ["declared", { "content-length": 30_000_000 }, 10],
    ["streamed", {}, 5 * 1024 * 1024 + 1],
  ])("an oversized body is refused before it ends: %s", async (_how, headers, bytes) => {
    const sending = request(webhookUrl(), { method: "POST", headers }).on("error", () => {});
    sending.write(Buffer.alloc(bytes));
    const [response] = await once(sending, "response");
    sending.destroy();
    expect(response.statusCode).toBe(413);
  });

  test("SIGTERM hands a run back, which goes on after a restart, as does a label that was added meanwhile", async () => {
    const { planner, implementer } = changesReadme();
    const builder = held(implementer);
    s.model.script({ planner, implementer: builder.script });
    const repo = await commanded(s);
    await seen.asked("implementer");
    expect(await s.kill("SIGTERM")).toBe(0);
    expect(readdirSync(join(s.dataDir, "work"))).toEqual([]);

    const missed = s.repository();
    await missed.openIssue({ labels: ["orchestrate"] });
    builder.release();
    await s.restart();
    await s.until(() => seen.endings().length === 2);

    expect(seen.endings()).toEqual(["success", "success"]);
    expect(seen.logged("Run taken").map(({ crashes }) => crashes)).toEqual([0, 0, 0]);
    expect([seen.calls("planner").length, repo.pulls.length, missed.pulls.length]).toEqual([2, 1, 1]);
  });

  test("three crashes at one point fail the run with a comment, charge its lost calls, and leave no folders", async () => {
    s.model.script(neverPlans());
    const repo = await commanded(s);
    for (const crash of [1, 2, 3]) {
      await seen.asked("planner", crash);
      await s.restart();
    }
    await s.idle();

    expect(seen.logged("Run ended")).toMatchObject([{ status: "failed", reason: "crashed" }]);
    expect(seen.logged("Run ended")[0].costUsd).toBeGreaterThan(0);
    expect(repo.botComments(1)).toMatchObject([{ body: expect.stringContaining("died 3 times") }]);
    await s.until(() =>
      readdirSync(join(s.dataDir, "work")).every((worker) => readdirSync(join(s.dataDir, "work", worker)).length === 0),
    );

    s.model.script(answers());
    await repo.comment(1, "/orchestrate resume");
    await s.idle();
    expect(seen.endings()).toEqual(["failed", "unchanged"]);
  });

  test("a delivery comes through a smee channel, and its run ends at the time limit", async () => {
    const channel = createServer((_request, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n"),
    );
    await once(channel.listen(0, "127.0.0.1"), "listening");
    const subscribed = once(channel, "request");
    try {
      await s.restart({
        WEBHOOK_PROXY_URL: `http://127.0.0.1:${channel.address().port}/channel`,
        ORCHESTRATE_RUN_MINUTES: "0.01",
      });
      s.hub.deliverTo(undefined);
      s.model.script(neverPlans());
      await commanded(s);
      const { body, event } = s.hub.deliveries.at(-1);
      const [, stream] = await subscribed;
      stream.write(`data: ${JSON.stringify({ ...signed(body), "x-github-event": event, body: JSON.parse(body) })}\n\n`);
      await s.until(() => seen.endings().length > 0);

      expect(seen.logged("Run ended")).toMatchObject([{ reason: "time-limit" }]);
      expect(await s.kill("SIGTERM")).toBe(0);
    } finally {
      channel.close().closeAllConnections();
    }
  });

  test("no log holds a secret", () => {
    const output = s.processes.map((process) => process.output).join("\n");
    const secrets = [
      s.hub.env.WEBHOOK_SECRET,
      s.hub.env.PRIVATE_KEY.split("\n")[1],
      s.model.env.ANTHROPIC_API_KEY,
      "ghs_",
    ];
    expect(secrets.filter((secret) => output.includes(secret))).toEqual([]);
  });
});

test("when the embedded database's disk fills up, the server says so and ends, and the delivery is caught up later", async () => {
  const full = await startScenario();
  try {
    // Fails the database's writes as a full disk does, from when the flag file exists.
    const flag = join(full.dir, "disk-is-full");
    const preload = join(full.dir, "full-disk.cjs");
    writeFileSync(
      preload,
      `const fs = require("node:fs");
       const { writeSync } = fs;
       fs.writeSync = (fd, ...rest) => {
         if (fd > 2 && fs.existsSync(${JSON.stringify(flag)})) throw Object.assign(new Error("full"), { code: "ENOSPC" });
         return writeSync(fd, ...rest);
       };`,
    );
    const server = await full.restart({ NODE_OPTIONS: `--require ${JSON.stringify(preload)}` });
    const repo = full.repository();
    await repo.openIssue();
    server.dismissed = true;
    writeFileSync(flag, "");
    await repo.comment(1, "/orchestrate help");

    expect(await server.exited).toBe(1);
    expect(server.output).toContain("No space left on device");
    expect(full.hub.deliveries.at(-1).status).not.toBe(202);
    await full.restart();
    await full.until(() => repo.botComments(1).length === 1);
  } finally {
    await full.close();
  }
});

describe("a web process and workers on PostgreSQL", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  const { s, seen } = useScenario(async () => {
    postgres = await startPostgres();
    return { role: "web", env: { DATABASE_URL: postgres.url } };
  });
  afterAll(() => postgres?.close());

  test("a frozen worker's run moves to another, and the first writes nothing when it wakes", async () => {
    const { planner, implementer } = changesReadme();
    const builder = held(implementer);
    s.model.script({ planner, implementer: builder.script });
    const repo = await commanded(s);
    const frozen = await s.addWorker();
    await seen.asked("implementer");
    await s.until(() => repo.botComments(1).length > 0);
    frozen.signal("SIGSTOP");
    builder.release();
    await s.addWorker();
    await s.idle();
    const [calls, head] = [seen.calls().length, repo.head(repo.pull().branch)];
    const requests = s.hub.requests.length;
    frozen.signal("SIGCONT");
    await frozen.logged("Run handed back");
    const written = s.hub.requests.slice(requests).filter(({ isWrite, route }) => isWrite || route === "git/push");

    expect(seen.endings()).toEqual(["success"]);
    expect([seen.calls("planner").length, seen.calls().length]).toEqual([1, calls]);
    expect([repo.pulls.length, repo.head(repo.pull().branch)]).toEqual([1, head]);
    // The status comment may have been in the middle of an edit.
    expect([[], ["issues/update-comment"]]).toContainEqual(written.map(({ route }) => route));
  });

  test("a run outlives a restart of the database, and can be cancelled afterwards", async () => {
    s.model.script(neverPlans());
    const repo = await commanded(s);
    await seen.asked();
    await postgres.stop();
    expect((await fetch(`${s.server.url}/readyz`)).status).toBe(503);
    await postgres.start();
    await repo.comment(1, "/orchestrate cancel");
    await s.idle();

    expect(new Set(seen.endings())).toEqual(new Set(["cancelled"]));
  });
});
