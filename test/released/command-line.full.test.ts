import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { stringify } from "yaml";
import { servePages } from "../../bench/inspector/site.ts";
import { localProject } from "../cli/local-project.ts";
import { idsIn, submit, together, write } from "../support/model/index.ts";
import { delivery, FINISHES, fixesWith, probesDelivery, reports } from "./interrupted-run.ts";
import { expectReleased, fieldsOf, storedByRelease } from "./released.ts";

let project: Awaited<ReturnType<typeof localProject>>;
afterEach(() => project.close());

/** Where the release keeps the runs of this working tree. */
function runsFolder(): string {
  const digest = createHash("sha256").update(project.root).digest("hex").slice(0, 8);
  return join(project.dir, "data", "local", `my_shop-${digest}`, "runs");
}

const page = (main: string) => `<!doctype html>
<html lang="en">
  <head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
  <title>Shop</title><link rel="icon" href="data:,"></head>
  <body><main><h1>Shop</h1>${main}</main></body>
</html>
`;
const WIDE = page('<p id="notice" style="width: 600px; background: #cde">Delivery is free from 50.</p>');
const SERVER = `require("node:http").createServer((request, response) => {
  const status = request.url === "/" ? 200 : 404;
  response.writeHead(status, { "content-type": "text/html" }).end(require("node:fs").readFileSync("page.html"));
}).listen(3000, "127.0.0.1", () => console.log("Listening on http://127.0.0.1:3000"));
`;
const suite = (body: string) =>
  `const assert = require("node:assert");\nconst { test } = require("node:test");\n${body}\n`;
const shop = (stages: object[]) => ({
  ".github/orchestrate.yml": stringify({
    commands: { install: "sh install.sh", check: "true", test: "node --test", dev: "node server.js" },
    max_fix_loops: 0,
  }),
  ".github/orchestrate/pipelines/own.yml": stringify({ extends: "feature", stages }),
  "install.sh": "true\n",
  "server.js": SERVER,
  "page.html": page(""),
  "delivery.js": delivery("false"),
  "totals.json": "[1]\n",
  "test/delivery.test.js": suite(
    `for (const total of require("../totals.json"))
  test(\`\${total} pays\`, () => assert.equal(require("../delivery.js").delivery(total), 5));`,
  ),
});

test("every command has its arguments and flags", async () => {
  project = await localProject({});
  const help = async (...args: string[]) => (await project.run([...args, "--help"])).stdout;
  const flagsIn = (text: string) => [...text.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)( <)?/gm)];
  const top = await help();
  const surface = flagsIn(top).map(([, flag]) => flag);
  for (const [, name, words] of top.split("Commands:")[1].matchAll(/^ {2}(\w+)(?: \[options\])?( [<[]\S+)?/gm)) {
    const flags = name === "help" ? [] : flagsIn(await help(name));
    surface.push(name, ...flags.map(([, flag, value]) => `${name} ${flag}${value ? " VALUE" : ""}`));
    if (words) surface.push(`${name} ARGUMENT`);
  }
  expectReleased("commands and flags", surface);
});

test("check, doctor, inspect and a failed start print their JSON fields", async () => {
  const profile = "---\ndescription: Audits.\ntools: [Read, Unknown]\n---\nYou audit.\n";
  project = await localProject({}, { ...shop([]), ".github/orchestrate/agents/audit.md": profile });
  const printed = async (args: string[], env = {}) =>
    fieldsOf(JSON.parse((await project.run([...args, "--json"], { env: { TMPDIR: project.dir, ...env } })).stdout));

  expectReleased("check --run --json", await printed(["check", "--run"]));
  expectReleased("doctor --json", await printed(["doctor"], { ORCHESTRATE_SANDBOX: "mistyped" }));
  const site = await servePages({ "/": WIDE });
  expectReleased("inspect --json", await printed(["inspect", site.url]).finally(() => site.close()));
  expectReleased("--json of a failure", await printed(["resume"]));
  project.commit({ ".github/orchestrate.yml": "budget: 5\n" });
  expectReleased("check --json with errors", await printed(["check"]));
});

test("a local run that the release stopped is resumed, with its conversations and its spending", async () => {
  const stored = storedByRelease("local-run");
  project = await localProject(FINISHES);
  writeFileSync(join(project.dir, "stored.bundle"), Buffer.from(stored.bundle, "base64"));
  project.git("fetch", "--update-head-ok", join(project.dir, "stored.bundle"), "+refs/*:refs/*");
  project.git("reset", "--hard");
  for (const [name, text] of Object.entries<string>(stored.files)) {
    mkdirSync(dirname(join(runsFolder(), name)), { recursive: true });
    writeFileSync(join(runsFolder(), name), text);
  }

  const { exit, stderr, ...resumed } = await project.json(["resume"]);

  expect([exit, resumed.status, resumed.id]).toEqual([0, "success", stored.result.id]);
  expect(project.git("show", `${resumed.branch}:delivery.js`)).toContain("total >= 50");
  expect(project.git("merge-base", resumed.head, stored.result.head)).toBe(stored.result.head);
  expect(resumed.costUsd).toBeGreaterThan(stored.result.costUsd);
  expect(resumed.stages.flatMap(({ findings }) => findings)).toMatchObject([{ id: "F001", status: "fixed" }]);
  expect(project.model.requests.find(({ tools }) => tools.includes("probe")).ask).toBe(1);
  expect(readFileSync(resumed.report, "utf8")).toContain("The criteria were probed.");
  expectReleased("resume --json", fieldsOf(resumed));
});

/** People's waivers are stored by these keys, so a finding that got another key would come back. */
async function keysOfRun(): Promise<string[]> {
  const { exit, status } = await project.json(["run", "Charge for delivery", "--pipeline", "own"]);
  expect([exit, status]).toEqual([2, "partial"]);
  const record = JSON.parse(readFileSync(join(runsFolder(), readdirSync(runsFolder())[0], "record.json"), "utf8"));
  return record.stages.flatMap(({ findings }) => findings.map(({ key }) => key));
}

const builds = (files: Record<string, string>) => [
  together(...Object.entries(files).map(([path, content]) => write(path, content))),
  submit({ summary: "Done.", commit_subject: "Charge for delivery" }),
];
const plans = (extra: object) =>
  submit({
    outcome: "plan",
    title: "Delivery",
    summary: "It is free.",
    criteria: ["Delivery is FREE  at 50"],
    ...extra,
  });
const debug = submit({ root_cause: "The condition is wrong.", fix: "Correct it." });

test("findings of pages, reviewers, commands, bugs, criteria and code have their released keys", async () => {
  const files = [
    {
      path: "bug.test.js",
      content: suite('test("50", () => assert.ok(!require("./delivery.js").delivery(50), "50 pays"));'),
    },
  ];
  const fault = { severity: "major", problem: "It is wrong.", fix: "Correct it." };
  const inCode = { ...fault, file: "delivery.js", line: 1, quote: delivery("total < 50").trim() };
  const agrees = ({ prompt }) =>
    submit({ positions: idsIn(prompt).map((id) => ({ id, position: "real", argument: "It holds." })) });
  const scripts = {
    planner: plans({ kind: "bug", frontend: "Make it free.", routes: ["/", "/offers"] }),
    test: ({ conversation }) =>
      conversation > 0
        ? submit({ summary: "The tests are there." })
        : submit({
            summary: "It fails.",
            reproduction: { files, command: "node --test bug.test.js", failure: "50 pays" },
          }),
    frontend: builds({ "page.html": WIDE, "delivery.js": delivery("total < 50") }),
    "ui-review": submit({
      summary: "One fault.",
      findings: [{ ...fault, title: "The notice is cut off", file: "page.html", route: "/" }],
    }),
    debug,
    qa: [together(...probesDelivery(1, 50, 0), ...probesDelivery(2, 0, 0)), reports("failed", "passed")],
    "team-lead": ({ prompt }) =>
      idsIn(prompt).length === 0 || prompt.includes("Assign scopes")
        ? submit({ scopes: [{ lens: "correctness", focus: "All.", files: ["delivery.js", "page.html"] }] })
        : submit({
            summary: "Ruled.",
            rulings: idsIn(prompt).map((id) => ({ id, verdict: "open", reason: "It holds." })),
          }),
    scanner: submit({
      findings: [{ ...inCode, title: "The comparison is reversed" }],
    }),
    prosecutor: agrees,
    defender: agrees,
  };
  project = await localProject(scripts, shop([{ name: "tests", on_partial: "continue" }]));
  expectReleased("finding keys of a whole run", await keysOfRun());
});

test.each([
  ["an install that fails", { "install.sh": "exit 1\n", "package.json": "{}\n" }, { command: "true" }],
  ["an app that does not start", { "server.js": "process.exit(1);\n", "page.html": WIDE }, { kind: "ui-review" }],
  [
    "a fix that leaves fewer tests",
    { "totals.json": "[1, 2, 3, 50]\n", "delivery.js": delivery("total >= 50") },
    { kind: "tests", max_fix_loops: 1 },
  ],
])("%s has its released key", async (name, changes, check) => {
  const stages = [
    { name: "build", role: "implementer" },
    { name: "verify", depends_on: ["build"], ...check },
  ];
  const shortens = fixesWith(write("totals.json", "[1]\n"));
  const implementer = (request) => (idsIn(request.prompt).length > 0 ? shortens : builds(changes));
  project = await localProject(
    { implementer, fixer: shortens, debug, test: submit({ summary: "The tests are there." }) },
    { ...shop([]), ".github/orchestrate/pipelines/own.yml": stringify({ stages }) },
  );
  expectReleased(`finding key of ${name}`, await keysOfRun());
});
