import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { submit } from "../support/model/index.ts";
import { type Scenario, startScenario } from "../support/scenario.ts";
import { goesWell, openShop, shown } from "../support/shop.ts";
import { advocate, lead } from "../support/swarm.ts";

let s: Scenario;
beforeAll(async () => {
  s = await startScenario();
});
afterAll(() => s.close());

const scopes = ["correctness", "correctness", "security", "tests"].map((lens, index) => ({
  lens,
  focus: `Aspect ${index}`,
  files: ["delivery.js"],
  hard: index === 0,
}));
const charge = {
  ...{ title: "The charge has no name", severity: "minor", problem: "It is a bare 5.", fix: "Name it." },
  ...{ file: "delivery.js", line: 1, quote: "? 0 : 5" },
};

test("a run does not wait for its comments, and its reviewers are cached as they will be used", async () => {
  s.model.script({
    ...goesWell(),
    "team-lead": ({ prompt }) => (prompt.includes("Assign scopes") ? submit({ scopes }) : lead(() => ({}))),
    scanner: submit({ findings: [charge] }),
    prosecutor: advocate(),
    defender: advocate(),
  });
  const repo = openShop(s, { settings: { swarm: { scanners: 4 } } });
  const gatePassed = s.server.logged(({ stage, status }) => stage === "final-gate" && status === "passed");
  const held: string[] = [];
  s.hub.intercept(async ({ method, path }, when) => {
    if (when !== "before" || method !== "POST" || !/\/(comments|pulls)$/.test(path)) return undefined;
    held.push(path);
    await gatePassed;
  });
  await repo.openIssue({ title: "Charge for delivery", body: "It is free from 50." });
  await repo.comment(1, "/orchestrate");
  await s.until(() => s.logs.some(({ stage, status }) => stage === "final-gate" && status === "passed"));
  expect(held).not.toEqual([]);
  await s.idle();
  expect(shown(repo).verdict).toMatch(/^Success/);

  const [first, ...followers] = s.model.requestsOf("scanner").filter(({ body }) => !body.model.includes("opus"));
  expect(followers).toHaveLength(2);
  for (const { body, usage } of followers) {
    expect([body.tools, body.system]).toEqual([first.body.tools, first.body.system]);
    expect(body.messages[0].content[0]).toEqual(first.body.messages[0].content[0]);
    expect(body.messages[0].content[0].text).toContain("<diff>");
    expect(usage.cache_read_input_tokens).toBeGreaterThan(0.9 * first.usage.cache_creation_input_tokens);
  }
  const forAnHour = s.model.requests.filter(({ body }) => body.system[0].cache_control.ttl === "1h");
  expect(new Set(forAnHour.map(({ agent }) => agent))).toEqual(new Set(["qa", "prosecutor", "defender", "team-lead"]));
});
