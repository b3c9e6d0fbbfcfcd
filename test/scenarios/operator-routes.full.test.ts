import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import sharp from "sharp";
import { orchestrate } from "../support/commands.ts";
import { faultsOn, startChromium } from "../support/pages.ts";
import { changesReadme, held, neverPlans } from "../support/scripts/index.ts";
import { useScenario } from "../support/use-scenario.ts";

const PUBLIC_URL = "https://bot.example.com/orchestrate";
const [ADMIN, METRICS, MCP] = ["admin-token-0123456789", "metrics-token-0123456789", "mcp-token-0123456789"];

const { s, seen } = useScenario({
  env: {
    ORCHESTRATE_PUBLIC_URL: PUBLIC_URL,
    ORCHESTRATE_ADMIN_TOKEN: ADMIN,
    ORCHESTRATE_METRICS_TOKEN: METRICS,
    ORCHESTRATE_MCP_TOKEN: MCP,
    ORCHESTRATE_OWNERS: "acme",
  },
});

const local = (url: string) => url.replace(PUBLIC_URL, s.server.url);
const get = (path: string, token?: string) =>
  fetch(s.server.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });

describe("the pages", () => {
  const title = "Fix <img src=x onerror=alert(1)> the greeting";
  let browser: Awaited<ReturnType<typeof startChromium>>;
  let picture: Buffer;
  let link: URL;
  beforeAll(async () => {
    browser = await startChromium();
    picture = await sharp({ create: { width: 120, height: 80, channels: 3, background: "teal" } })
      .png()
      .toBuffer();
  });
  afterAll(() => browser.close());

  test("the status comment links to a page that follows the run to its end", async () => {
    const { planner, implementer } = changesReadme();
    const plan = held(planner);
    s.model.script({ planner: plan.script, implementer });
    const repo = s.repository();
    const { number } = await repo.openIssue({ title, body: `![The typo](${repo.attach(picture)}) Key: ${ADMIN}` });
    await repo.comment(number, "/orchestrate");
    const address = await s.until(() => /\[Run page\]\(([^)]+)\)/.exec(repo.botComments(number)[0]?.body)?.[1]);
    expect(address.startsWith(`${PUBLIC_URL}/runs/`)).toBe(true);
    link = new URL(local(address));
    // By now the stages are saved, so no refresh replaces the page while it is being read.
    await s.model.waitFor("planner");

    const { page, errors } = await browser.open();
    const response = await page.goto(link.href);
    expect(response.headers()["content-security-policy"]).toContain("default-src 'none'");
    expect(await page.locator("h1").innerText()).toBe(title);
    const shown = page.locator("#request img");
    await shown.scrollIntoViewIfNeeded();
    expect(await shown.evaluate((image) => image.decode().then(() => image.naturalWidth))).toBe(120);

    plan.release();
    await page.locator("#verdict.good").waitFor();
    await s.idle();
    await page.reload();
    expect(await page.getByRole("link", { name: "Pull request" }).getAttribute("href")).toMatch(
      new RegExp(`/acme/shop-\\d+/pull/${repo.pulls[0].number}$`),
    );
    expect(await page.locator("details pre").allTextContents()).toContainEqual(expect.stringContaining("Welcome to"));
    expect(await page.content()).not.toContain(ADMIN);
    expect(errors).toEqual([]);
    expect(await faultsOn(link.href)).toEqual([]);
  });

  test("a page or a picture needs that run's signature", async () => {
    const { pathname, search } = link;
    const image = /<img src="[^"]*(\/pictures\/\w+)/.exec(await (await fetch(link)).text())[1];
    const unknown = `/pictures/${createHash("sha256").digest("hex")}`;
    expect((await get(pathname + image + search)).headers.get("content-type")).toBe("image/png");
    const refused = [
      pathname,
      `${pathname}${search}0`,
      `${pathname}0${search}`,
      pathname + image,
      pathname + unknown + search,
    ];
    for (const path of refused) expect([path, (await get(path)).status]).toEqual([path, 404]);
  });

  test("the list opens to the admin token as a browser's password, and leads to the run", async () => {
    for (const token of [undefined, METRICS, MCP]) expect((await get("/runs", token)).status).toBe(401);
    const { page, errors } = await browser.open({ httpCredentials: { username: "me", password: ADMIN } });
    await page.goto(`${s.server.url}/runs`);
    await page.getByRole("link", { name: "Fix the greeting" }).click();
    await page.waitForURL(link.href);
    expect(errors).toEqual([]);
  });

  test("the root and the list's address with a slash lead to the list", async () => {
    expect(await (await get("/")).text()).toContain('<a href="runs">');
    expect((await get("/runs/", ADMIN)).url).toBe(`${s.server.url}/runs`);
  });

  test("the metrics show that run's outcome, stages and cost", async () => {
    for (const token of [undefined, MCP]) expect((await get("/metrics", token)).status).toBe(401);
    const lines = (await (await get("/metrics", METRICS)).text()).split("\n");
    expect(lines).toEqual(
      expect.arrayContaining([
        'orchestrate_queue_jobs{queue="runs"} 0',
        'orchestrate_runs{status="success"} 1',
        'orchestrate_runs_ended_total{status="success"} 1',
        'orchestrate_runs_ended_total{status="failed"} 0',
        'orchestrate_stage_duration_seconds_count{kind="plan",status="passed"} 1',
      ]),
    );
    const spend = Number(lines.find((line) => line.startsWith("orchestrate_spend_usd_total ")).split(" ")[1]);
    expect(spend).toBeGreaterThan(0);
    expect(spend).toBeCloseTo(Number((await s.server.logged("Run ended")).costUsd), 5);
  });

  test("on a public repository the link shows the evidence, and only the admin token opens the transcripts", async () => {
    s.model.script(changesReadme());
    const repo = s.repository({ private: false });
    await orchestrate(s, repo);
    const address = local(/\[Run page\]\(([^)]+)\)/.exec(repo.pull().body)[1]);
    const open = await (await fetch(address)).text();
    expect(open).toMatch(/Success[\s\S]*Transcripts are for the server[\s\S]*class="added">\+.*Welcome/);
    expect(open).not.toContain(">Prompt ");
    for (const token of [undefined, METRICS]) {
      expect((await get(`${address.slice(s.server.url.length)}&transcripts`, token)).status).toBe(401);
    }
    const { page } = await browser.open({ httpCredentials: { username: "me", password: ADMIN } });
    await page.goto(address);
    await page.getByRole("link", { name: "Sign in" }).first().click();
    await page.locator("summary", { hasText: "Prompt" }).first().waitFor({ state: "attached" });

    const path = address.slice(s.server.url.length);
    await s.restart({ ORCHESTRATE_PUBLIC_TRANSCRIPTS: "true" });
    expect(await (await get(path)).text()).toContain(">Prompt ");
  });
});

describe("the MCP server", () => {
  async function connect(token: string, headers = {}) {
    const client = new Client({ name: "outside-agent", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } };
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", s.server.url), { requestInit }));
    return client;
  }
  let client: Client;
  beforeAll(async () => {
    client = await connect(MCP);
  });
  afterAll(() => client.close());

  /** The result, or the text of the error. */
  async function call(name: string, input) {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 200_000 });
    return result.isError ? result.content[0].text : result.structuredContent;
  }
  async function openIssue(options = {}) {
    const repo = s.repository(options);
    const { number } = await repo.openIssue({ title: "Fix the greeting", body: "It is misspelt." });
    return { repo, ticket: { repository: `${repo.address.owner}/${repo.address.repo}`, issue: number } };
  }

  test("lists its tools, to its own token only", async () => {
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      "implement_ticket",
      "get_run",
      "cancel_run",
    ]);
    await expect(connect(ADMIN)).rejects.toMatchObject({ code: 401 });
    await expect(connect(MCP, { origin: "https://other.example.com" })).rejects.toMatchObject({ code: 403 });
    const broken = await fetch(`${s.server.url}/mcp`, {
      method: "POST",
      headers: { authorization: `Bearer ${MCP}` },
      body: "{",
    });
    expect([broken.status, (await broken.json()).error.code]).toEqual([400, -32_700]);
  });

  test("an outside agent turns an issue into a pull request", async () => {
    s.model.script(changesReadme());
    seen.reset();
    const { repo, ticket } = await openIssue();
    const { id } = await call("implement_ticket", { ...ticket, instructions: "Keep the heading.", budget_usd: 4 });
    await s.idle();
    const run = await call("get_run", { id });
    expect(run).toMatchObject({ id, status: "success", head: repo.head(run.branch) });
    expect(run.pullRequestUrl).toBe(`${s.hub.url}/${ticket.repository}/pull/${repo.pulls[0].number}`);
    expect(await (await fetch(local(run.runPageUrl))).text()).toContain("budget $4.00");
    expect(seen.prompt()).toContain("Keep the heading.");
    expect(await call("cancel_run", { id })).toMatchObject({ status: "success", cancelled: [] });
  });

  test("asking again never starts a second run, and the first can be cancelled", async () => {
    s.model.script(neverPlans());
    seen.reset();
    const { ticket } = await openIssue();
    const { id } = await call("implement_ticket", ticket);
    await seen.asked();
    expect(await call("implement_ticket", ticket)).toMatchObject({ id });
    expect(await call("implement_ticket", { ...ticket, instructions: "Again" })).toContain("already under way");
    expect((await call("cancel_run", { id })).cancelled).toEqual([id]);
    await s.idle();
    expect(await call("get_run", { id })).toMatchObject({ status: "cancelled", pullRequestUrl: null });
  });

  test("what cannot be done is a tool error that says why, and starts nothing", async () => {
    const { repo, ticket } = await openIssue();
    const stranger = await openIssue({ owner: "globex" });
    await repo.close(ticket.issue);
    expect(await call("implement_ticket", ticket)).toContain("closed");
    expect(await call("implement_ticket", { ...ticket, issue: 999 })).toContain("no issue with that number");
    expect(await call("implement_ticket", { ...ticket, repository: "acme/nothing" })).toContain("not installed");
    expect(await call("implement_ticket", { ...ticket, repository: "acme/.." })).toContain("owner/name");
    expect(await call("implement_ticket", { ...ticket, budget: 1 })).toContain("budget");
    expect(await call("implement_ticket", stranger.ticket)).toContain("ORCHESTRATE_OWNERS");
    expect(await call("cancel_run", { id: "0123456789ab" })).toContain("There is no run");
    await s.idle();
    expect(seen.logged("Run queued")).toEqual([]);
  });
});
