import { expect, test } from "@jest/globals";
import { command, request } from "../support/commands.ts";
import { asks, call, edit, hang, idsIn, type Script, shell, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { pipelineFile, profileFile, README } from "../support/projects/index.ts";
import { builds, done, findsCause, fixes, plansGreeting, writes } from "../support/scripts/index.ts";
import { historyOf, statusOf } from "../support/shown.ts";

const { s, seen } = usePipeline();

const INJECTION = { title: "Injection", severity: "major", problem: "Unquoted.", fix: "Quote it.", file: "a.txt" };
const rulesFixed: Script = ({ prompt }) =>
  done("Now it is safe.", { rulings: idsIn(prompt).map((id) => ({ id, verdict: "fixed", reason: "Gone." })) });

const CATALOGUE_SERVER = `require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "catalogue", version: "1" } },
    "tools/list": { tools: [{ name: "count", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "3 packages" }] },
  }[method];
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

/** Holds a script back until each of these agents has been asked, so it ends only if they run together. */
const alongside =
  (agents: string[], script: Script): Script =>
  async () => {
    await Promise.all(agents.map((agent) => seen.asked(agent)));
    return script;
  };

test("a committed pipeline runs its readers together, hands on results and notes, and answers in a comment", async () => {
  const repo = s.repository({ files: { ...README, "api/AGENTS.md": "Routes are plural.", "api/routes.txt": "/item" } });
  const licences = {
    prompt: "You audit licences",
    tools: ["read", "write", "@tracker", "@catalogue"],
    writes: false,
    mcpServers: { tracker: { command: "false" }, catalogue: { command: "node", args: ["catalogue.cjs"] } },
  };
  await repo.push("main", {
    "catalogue.cjs": CATALOGUE_SERVER,
    ".kiro/agents/licences.json": JSON.stringify(licences),
    ".claude/agents/api.md": "---\ntools: Read\n---\nYou audit routes",
    ".kiro/agents/unused.json": "{ not JSON",
    [pipelineFile("audit")]: `stages:
      - { name: licences, role: licences, prompt: List the licences. }
      - { name: api, role: api }
      - { name: verdict, role: reviewer, depends_on: [licences, api] }`,
  });
  const both = ["You audit licences", "You audit routes"];
  s.model.script({
    [both[0]]: alongside(both, [
      together(call("mcp__catalogue__count"), write(".agent-memory/licences.md", "One is GPL.")),
      done("Three licences."),
    ]),
    [both[1]]: alongside(both, [together(call("read", { path: "api/routes.txt" }), shell("ls")), done("One route.")]),
    reviewer: [shell("cat .agent-memory/licences.md"), done("Replace the GPL package.")],
  });
  await request(s, repo, "run audit");

  expect(seen.endings()).toEqual(["unchanged"]);
  expect(seen.prompt(both[0])).toContain("List the licences.");
  expect(seen.calls(both[0])[1].results[0].text).toBe("3 packages");
  expect(seen.calls(both[1])[1].results).toMatchObject([
    { text: expect.stringContaining("Routes are plural.") },
    { name: "shell", isError: true },
  ]);
  expect(seen.prompt("reviewer")).toMatch(/Three licences[\s\S]*One route/);
  expect(seen.calls("reviewer")[1].results[0].text).toContain("One is GPL.");
  expect([repo.pulls, Object.keys(repo.refs())]).toEqual([[], ["refs/heads/main"]]);
  expect(repo.botComments(1)).toHaveLength(1);
  const status = statusOf(repo, 1);
  expect(status).toMatch(/Replace the GPL package.[\s\S]*```mermaid[\s\S]*s0 --> s2\s+s1 --> s2/);
  expect(status).toMatch(/MCP server "tracker" is down/);
  expect(status).toContain(".kiro/agents/unused.json");

  await repo.push("main", {
    [pipelineFile("audit")]: "stages:\n  - { name: api, role: api }",
    [profileFile("api.md")]: "---\ntools: Read\nmodel: haiku\n---\nYou count endpoints",
  });
  s.model.script({ "You count endpoints": done("There is one.") });
  seen.reset();
  await command(s, repo, 1, "run audit");
  expect(seen.calls()).toMatchObject([{ agent: "You count endpoints", model: expect.stringContaining("haiku") }]);
  expect(statusOf(repo, 1)).not.toContain("mermaid");
});

test("writers work alone, a role and a command are gates with fix loops, and a gate cannot write", async () => {
  const repo = s.repository({
    files: {
      ...README,
      [profileFile("meddler.json")]: JSON.stringify({ systemPrompt: "You meddle", tools: ["*"] }),
      [pipelineFile("pair")]: `stages:
      - { name: first, role: backend }
      - { name: look, role: researcher }
      - { name: second, role: implementer }
      - { name: stamped, command: test -f stamp.txt, fix_agent: implementer, depends_on: [first, second] }
      - { name: meddle, role: meddler, gate: true, depends_on: [stamped] }`,
    },
  });
  const meddles = together(write("a.txt", "Meddled"), shell("echo Meddled > b.txt; touch c.txt"));
  s.model.script({
    backend: builds("Add a", writes({ "a.txt": "$a" })),
    researcher: [shell("ls"), done()],
    implementer: ({ prompt }) =>
      prompt.includes("F001") ? fixes("Mended.", write("stamp.txt", "")) : builds("Add b", writes({ "b.txt": "b" })),
    debug: findsCause,
    "You meddle": asks([meddles, done("Unsafe.", { findings: [INJECTION] })], rulesFixed),
    fixer: fixes("Mended.", write("a.txt", '"$a"')),
  });
  await request(s, repo, "run pair");

  expect(seen.endings()).toEqual(["success"]);
  const turns = seen.calls().map(({ agent }) => agent);
  expect(turns.slice(0, 6).sort()).toEqual([
    "backend",
    "backend",
    "implementer",
    "implementer",
    "researcher",
    "researcher",
  ]);
  for (const index of [0, 2, 4]) expect(turns[index]).toBe(turns[index + 1]);
  expect(historyOf(repo).slice(2)).toEqual(["F001 from stamped, round 1", "F002 from meddle, round 1"]);
  const { branch, headSha } = repo.pull();
  expect(seen.calls("You meddle")[1].results[0].isError).toBe(true);
  expect(["a.txt", "b.txt", "c.txt"].map((path) => repo.file(branch, path))).toEqual(['"$a"', "b", undefined]);
  expect(statusOf(repo, 1)).toContain(`\`test -f stamp.txt\` passed on [\`${headSha.slice(0, 7)}\`]`);
});

test("a few lines add a security review to feature", async () => {
  const security = "extends: feature\nstages:\n  - name: security\n    role: security\n    gate: true\n";
  const repo = s.repository({ files: { ...README, [pipelineFile("feature")]: security } });
  s.model.script({
    planner: plansGreeting(),
    implementer: [writes({ "a.txt": "rm $a" }), done()],
    security: asks(done("Unsafe.", { findings: [INJECTION] }), rulesFixed),
    fixer: fixes("Mended.", write("a.txt", 'rm "$a"')),
  });
  await request(s, repo);

  expect(seen.endings()).toEqual(["success"]);
  expect(seen.calls("security").map(({ prompt }) => /^\+rm .*/m.exec(prompt)[0])).toEqual(["+rm $a", '+rm "$a"']);
  expect(repo.pull()).toMatchObject({ draft: false, body: expect.stringMatching(/security: .*fixed/) });
});

test("research goes on after a cancel with what was found and noted, and is then built and reviewed", async () => {
  const repo = s.repository();
  s.model.script({
    researcher: ({ prompt }) =>
      prompt.includes("could go wrong")
        ? done("Nothing links to it.")
        : [together(write("README.md", ""), write(".agent-memory/where.md", "Line 3")), done("It is in the README.")],
    implementer: hang(),
  });
  await repo.openIssue({ title: "Greet" });
  await s.send(repo, 1, "run research");
  await seen.asked("implementer");
  await command(s, repo, 1, "cancel");

  s.model.script({
    implementer: [shell("cat .agent-memory/where.md"), edit("README.md", "Welcom", "Welcome"), done()],
    reviewer: done("It is right."),
  });
  await command(s, repo, 1, "resume");

  expect(seen.endings()).toEqual(["cancelled", "success"]);
  expect(seen.calls("researcher")).toHaveLength(3);
  expect(seen.prompt("implementer")).toMatch(/It is in the README[\s\S]*Nothing links to it/);
  expect(seen.calls("implementer").at(-1).allResults[0].text).toContain("Line 3");
  expect(seen.prompt("reviewer")).toContain("+Welcome to the shop.");
  expect(repo.diff(repo.pull().branch).map(({ filename }) => filename)).toEqual(["README.md"]);
});

test("a broken pipeline is named before anything is spent, and a resume takes its correction", async () => {
  const repo = s.repository({
    files: { ...README, [pipelineFile("ask")]: "stages:\n  - name: a\n    role: reseacher" },
  });
  s.model.script({ researcher: done("It is a shop.") });
  await request(s, repo, "run ask");
  expect(seen.calls()).toEqual([]);
  expect(statusOf(repo, 1)).toMatch(/ask\.yml:3.*"reseacher".*"researcher"/);

  await repo.push("main", { [pipelineFile("ask")]: "stages:\n  - name: a\n    role: researcher" });
  await command(s, repo, 1, "resume");
  expect(seen.endings()).toEqual(["failed", "unchanged"]);
  expect(statusOf(repo, 1)).toContain("It is a shop.");
});
