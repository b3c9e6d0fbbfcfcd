import { expect, test } from "@jest/globals";
import { orchestrate } from "../support/commands.ts";
import { submit } from "../support/model/index.ts";
import { openShop } from "../support/projects/index.ts";
import { advocate, changesReadme, goesWell, lead } from "../support/scripts/index.ts";
import { shown } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s } = useScenario();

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
  // The test agent has the tools of the builders before it, and reads them from their cache entry.
  expect(s.model.requestsOf("test")[0].usage.cache_read_input_tokens).toBeGreaterThan(0);
});

test("answers that GitHub loses, and its secondary rate limit, duplicate nothing", async () => {
  const repo = s.repository();
  const before = s.hub.requests.length;
  s.model.script(changesReadme());
  s.hub.fail({ route: "issues/create-comment", status: 502, when: "after", times: 2 });
  s.hub.fail({ route: "pulls/create", status: 502, when: "after" });
  s.hub.fail({ route: "issues/update-comment", kind: "rate-limit" });
  const run = await orchestrate(s, repo);

  const refused = s.hub.requests.slice(before).filter(({ status, isWrite }) => isWrite && status >= 400);
  expect(refused).toHaveLength(4);
  expect(run.verdict).toMatch(/^Success/);
  expect(repo.pulls).toMatchObject([{ draft: false }]);
  expect([repo.botComments(1).length, repo.botComments(run.pull.number).length]).toEqual([1, 1]);
});
