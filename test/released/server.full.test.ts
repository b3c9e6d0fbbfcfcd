import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import pg from "pg";
import { idsIn, submit } from "../support/model/index.ts";
import { startPostgres } from "../support/postgres.ts";
import { type Scenario, startScenario } from "../support/scenario.ts";
import { delivery, FINISHES, LATER_SETTINGS } from "./interrupted-run.ts";
import { expectReleased, fieldsOf, storedByRelease } from "./released.ts";

// The release's server was killed in the middle of a run. Today's server starts on its database and its repository.

const TOKEN = "a-token-of-enough-length";
const stored = storedByRelease("run-in-flight");
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let s: Scenario;
let repo: ReturnType<typeof restoreRepository>;

async function query(sql: string) {
  const client = new pg.Client(postgres.url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** Moves the dump's times up to yesterday at the earliest, since jobs and runs are deleted for their age. */
function madeRecently(dump: string): string {
  const days = Math.floor((Date.now() - Date.parse(stored.madeAt)) / 86_400_000);
  const moved = (day: string) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);
  return dump.replaceAll(/^INSERT .*/gm, (row) => row.replaceAll(/(?<=')\d{4}-\d\d-\d\d/g, moved));
}

function restoreRepository() {
  const restored = s.hub.createRepository({ name: "shop" });
  const { state } = restored;
  writeFileSync(join(s.dir, "stored.bundle"), Buffer.from(stored.bundle, "base64"));
  state.git.text(["fetch", join(s.dir, "stored.bundle"), "+refs/*:refs/*"]);
  for (const [list, records] of Object.entries<object[]>(stored.github)) state[list].push(...records);
  while (state.world.nextId() < stored.lastId);
  return restored;
}

beforeAll(async () => {
  postgres = await startPostgres();
  const env = {
    DATABASE_URL: postgres.url,
    ORCHESTRATE_ADMIN_TOKEN: TOKEN,
    ORCHESTRATE_MCP_TOKEN: TOKEN,
    ORCHESTRATE_LINK_SECRET: TOKEN,
    ORCHESTRATE_PUBLIC_URL: "https://bot.example.com",
  };
  await query(madeRecently(stored.database));
  // The worker comes later, so that the repository is there when it takes the run.
  s = await startScenario({ scripts: FINISHES, env, role: "web" });
  repo = restoreRepository();
  await repo.push("main", LATER_SETTINGS);
  await s.addWorker();
  await s.idle();
});
afterAll(async () => {
  await s?.close().finally(() => postgres.close());
});

const markersOf = (texts) => texts.map(({ body }) => /<!-- orchestrate:(\S+) -->$/.exec(body)?.[1]);
const ask = (path: string, init = {}) =>
  fetch(s.server.url + path, {
    headers: {
      authorization: `Bearer ${TOKEN}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    ...init,
  });
async function mcp(method: string, params = {}) {
  const response = await ask("/mcp", {
    method: "POST",
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  return (await response.json()).result;
}
const callTool = async (name: string, input: object) =>
  (await mcp("tools/call", { name, arguments: input })).structuredContent;

test("the run in flight is finished with its frozen settings and its saved conversation", async () => {
  expect(await callTool("get_run", { id: stored.runId })).toMatchObject({ status: "success" });
  expect(repo.file(repo.pull().branch, "delivery.js")).toContain("total >= 50");
  expect(s.model.requests.find(({ tools }) => tools.includes("probe")).ask).toBe(1);
  expect(repo.pulls).toMatchObject([{ number: 2, draft: false }]);
});

test("its comments are found by their markers and edited, and its one-time steps are stored by their labels", async () => {
  const status = `status:${stored.runId}`;
  expect(markersOf(repo.botComments(1))).toEqual([status]);
  expect(markersOf(repo.botComments(2))).toEqual([status, "swarm"]);
  expect(repo.botComments(1)).toMatchObject([{ id: stored.statusCommentId, body: expect.stringContaining("Success") }]);
  expect(markersOf([repo.pull()])[0]).toMatch(new RegExp(`^description:${stored.runId}:[0-9a-f]{10}$`));
  expect(repo.checkRuns.at(-1)).toMatchObject({ name: "Orchestrate", externalId: stored.runId });

  const [{ published }] = await query("select published from runs");
  expectReleased("stored labels of one-time steps", JSON.parse(published).ending.done);
});

test("the HTTP routes answer, and a link that the release signed still opens", async () => {
  const { pathname, search } = new URL(stored.runPageUrl);
  const statuses = (...paths: string[]) => Promise.all(paths.map(async (path) => (await ask(path)).status));
  expect(await statuses("/healthz", "/runs", pathname + search)).toEqual([200, 200, 200]);
  expect(await (await ask(`${pathname}/pictures/${"0".repeat(64)}${search}`)).text()).toContain("no such picture");
  expect((await ask("/api/github/webhooks", { method: "POST", body: "{}" })).status).toBe(400);
  expectReleased("/readyz", fieldsOf(await (await ask("/readyz")).json()));
  expectReleased("/metrics", (await (await ask("/metrics")).text()).match(/(?<=^# TYPE )orchestrate_.*/gm));
});

test("the MCP tools have their inputs and their fields", async () => {
  const { tools } = await mcp("tools/list");
  const inputs = tools.flatMap(({ name, inputSchema }) =>
    Object.keys(inputSchema.properties).map((key) => `${name} ${key}`),
  );
  expectReleased("MCP tools", inputs);
  for (const tool of ["get_run", "cancel_run"])
    expectReleased(tool, fieldsOf(await callTool(tool, { id: stored.runId })));
});

test("a failed check of the repository's own has its released key", async () => {
  const declines = ({ prompt }) =>
    submit({ results: idsIn(prompt).map((id) => ({ id, outcome: "declined", note: "It cannot be fixed here." })) });
  const debug = submit({ root_cause: "The runner is down.", fix: "Wait." });
  s.model.script({ debug, backend: declines, implementer: declines, fixer: declines });
  await repo.failCheck(repo.pull().branch, { name: "Build (Linux)", log: "##[error]No runner" });
  await s.idle();

  const [{ record }] = await query("select record from runs order by position desc limit 1");
  const keys = JSON.parse(record).stages.flatMap(({ findings }) => findings.map(({ key }) => key));
  expectReleased("finding key of a failed check", keys);
});

test("a review, its threads and a reply have their markers", async () => {
  const code = delivery("total < 50");
  const finding = {
    title: "The comparison is reversed",
    severity: "major",
    problem: "50 pays.",
    fix: "Turn it round.",
  };
  const agrees = ({ prompt }) =>
    submit({ positions: idsIn(prompt).map((id) => ({ id, position: "real", argument: "It holds." })) });
  s.model.script({
    scanner: submit({ findings: [{ ...finding, file: "delivery.js", line: 1, quote: code.trim() }] }),
    prosecutor: agrees,
    defender: agrees,
    "team-lead": ({ prompt }) =>
      prompt.includes(finding.title)
        ? submit({
            summary: "Ruled.",
            rulings: idsIn(prompt).map((id) => ({ id, verdict: "open", reason: "It holds." })),
          })
        : FINISHES["team-lead"],
  });
  const { number } = await repo.openPull({ branch: "reversed", files: { "delivery.js": code } });
  await repo.comment(number, "/orchestrate review");
  await s.idle();
  await repo.comment(number, "/orchestrate help");
  await s.idle();

  expect(markersOf(repo.reviews(number))).toEqual([expect.stringMatching(/^review:[0-9a-f]{10}$/)]);
  expect(markersOf(repo.botComments(number)).at(-1)).toMatch(/^reply:[\w-]+$/);
  expectReleased("marker of a finding's thread", markersOf(repo.reviewComments(number)));
  expectReleased(
    "check run buttons",
    repo.checkRuns.at(-1).actions.map(({ identifier }) => identifier),
  );
});
