import { createHmac } from "node:crypto";
import { expect, test } from "@jest/globals";
import { pino } from "pino";
import { behindToken, runPageUrl, runSignature } from "../../src/app/http/access.ts";
import { listen, sendText } from "../../src/app/http/server.ts";
import { createMetrics } from "../../src/app/metrics.ts";
import { readServerSettings } from "../../src/app/server-settings.ts";
import { record, stage } from "../support/records.ts";

const TOKEN = "a-token:with-a-colon";
const settings = (env = {}) => readServerSettings({ APP_ID: "1", PRIVATE_KEY: "key", WEBHOOK_SECRET: "hook", ...env });

test("a run has a link only when there is a public address, which may have a path", () => {
  expect(runPageUrl(settings(), "abc")).toBeUndefined();
  expect(runPageUrl(settings({ ORCHESTRATE_PUBLIC_URL: " https://example.com/bot/ " }), "abc")).toMatch(
    /^https:\/\/example\.com\/bot\/runs\/abc\?sig=[\da-f]{32}$/,
  );
});

test("a signature depends on the run and the secret, and is no webhook signature", () => {
  const signature = runSignature(settings(), "abc");
  expect(runSignature(settings(), "abd")).not.toBe(signature);
  expect(runSignature(settings({ ORCHESTRATE_LINK_SECRET: TOKEN }), "abc")).not.toBe(signature);
  expect(createHmac("sha256", "hook").update("abc").digest("hex")).not.toContain(signature);
});

test.each([
  ["ORCHESTRATE_ADMIN_TOKEN", "short", "16 characters"],
  ["ORCHESTRATE_MCP_TOKEN", "long enough but with spaces", "16 characters"],
  ["ORCHESTRATE_PUBLIC_URL", "example.com", "https://"],
  ["ORCHESTRATE_PUBLIC_URL", "https://example.com/?a=1", "https://"],
])("%s=%s is refused with what is expected", (name, value, remedy) => {
  expect(() => settings({ [name]: value })).toThrow(
    expect.objectContaining({ message: `${name} is not valid.`, remedy: expect.stringContaining(remedy) }),
  );
});

test("a route opens to its token alone, and without one it does not exist", async () => {
  const route = (path: string) => ({ method: "GET" as const, path, handle: (e) => sendText(e.response, 200, "in") });
  const routes = [
    ...behindToken([undefined, TOKEN], "Basic", route("/page")),
    ...behindToken([TOKEN], "Bearer", route("/api")),
    ...behindToken([undefined], "Basic", route("/off")),
  ];
  const server = await listen(routes, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  const statuses = (authorization: string) =>
    Promise.all(
      ["/page", "/api", "/off"].map(
        async (path) => (await fetch(server.url + path, { headers: { authorization } })).status,
      ),
    );
  try {
    expect(await statuses(`bearer ${TOKEN}`)).toEqual([200, 200, 404]);
    expect(await statuses(`Basic ${btoa(`anyone:${TOKEN}`)}`)).toEqual([200, 401, 404]);
    for (const wrong of ["", "Bearer undefined", `Bearer ${TOKEN}x`, `Basic ${btoa(":")}`, TOKEN]) {
      expect(await statuses(wrong)).toEqual([401, 401, 404]);
    }
  } finally {
    await server.close();
  }
});

test("a stage is timed once, and a database that is down leaves its figures out", async () => {
  const down = () => Promise.reject(new Error("down"));
  const metrics = createMetrics({ database: { query: down }, queues: { backlog: down } });
  const times = { startedAt: "2026-01-01T00:00:00Z", endedAt: "2026-01-01T00:00:42Z" };
  const stages = [stage("a", "qa", { status: "passed", ...times }), stage("b", "qa", { status: "skipped", ...times })];
  metrics.checkpoint(record(), record({ stages }));
  metrics.checkpoint(record({ stages }), record({ stages }));
  const { text } = await metrics.read();
  expect(text.match(/^orchestrate_(stage\w+_sum|database_up|queue|spend|runs\{).*/gm)).toEqual([
    'orchestrate_stage_duration_seconds_sum{kind="qa",status="passed"} 42',
    "orchestrate_database_up 0",
  ]);
});
