import { stringify } from "yaml";
import { markerOf } from "../../src/github/marker.ts";
import { reads } from "../report/rendered.ts";
import type { StandInRepository } from "./github/repository.ts";
import { call, edit, idsIn, type Reply, type Script, submit, together, write } from "./model/index.ts";
import type { Scenario } from "./scenario.ts";

// A repository that needs no install, and the scripts of a run that gives it a delivery charge without a fault.

const SERVER = `const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { total } = require("./cart.js");

const json = (value) => [200, { "content-type": "application/json" }, JSON.stringify(value)];
const file = (name, type) => [200, { "content-type": type }, readFileSync(name)];

const routes = {
  "/": () => file("page.html", "text/html"),
  "/style.css": () => file("style.css", "text/css"),
  "/api/cart": () => json({ total: total([{ price: 4, count: 3 }]) }),
};

createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  const [status, headers, body] = routes[url.pathname]?.(url.searchParams, request) ?? [404, {}, "Not found"];
  response.writeHead(status, headers).end(body);
}).listen(3000, "127.0.0.1", () => console.log("Listening on http://127.0.0.1:3000"));
`;

export const page = (main: string) => `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Shop</title>
    <link rel="icon" href="data:,">
    <link rel="stylesheet" href="/style.css">
  </head>
  <body>
    <main>
      <h1>Shop</h1>
      ${main}
    </main>
  </body>
</html>
`;

const STYLE = `body { margin: 1rem; font: 1rem / 1.5 sans-serif; color: #111; background: #fff; }
button, input { padding: 0.5rem; font: inherit; }
.notice { padding: 0.5rem; background: #cde; }
.wide { width: 600px; }
`;

const testFile = (module: string, name: string, assertion: string) => `const assert = require("node:assert/strict");
const { test } = require("node:test");
const { ${name} } = require("../${module}");

test("${name}", () => ${assertion});
`;

export interface ShopOptions {
  /** For .github/orchestrate.yml. Its `commands` go over the shop's own. */
  settings?: Record<string, unknown> & { commands?: object };
  /** Over the shop's own. */
  files?: Record<string, string>;
  /** False leaves a library: no server and no page. */
  app?: boolean;
}

export function shopFiles({ settings = {}, files = {}, app = true }: ShopOptions = {}): Record<string, string> {
  const commands = { check: "sh check.sh", test: "node --test", ...settings.commands };
  return {
    "README.md": "# Shop\n\nWelcom to the shop.\n",
    ".github/orchestrate.yml": stringify({ ...settings, commands }),
    "check.sh": 'for file in *.js; do node --check "$file" || exit 1; done\n',
    "cart.js": "exports.total = (items) => items.reduce((sum, item) => sum + item.price * item.count, 0);\n",
    "test/cart.test.js": testFile("cart.js", "total", "assert.equal(total([{ price: 4, count: 3 }]), 12)"),
    ...(app && { "server.js": SERVER, "page.html": page("<p>Three mugs are in your cart.</p>"), "style.css": STYLE }),
    ...files,
  };
}

export const openShop = (s: Scenario, options: ShopOptions = {}) => s.repository({ files: shopFiles(options) });

/** Comments a command on issue 1, which it opens if need be, and waits until the run is published. */
export async function orchestrate(s: Scenario, repo: StandInRepository, words = ""): Promise<Shown> {
  if (repo.issues.length === 0) await repo.openIssue({ title: "Charge for delivery", body: "It is free from 50." });
  await repo.comment(1, `/orchestrate ${words}`.trim());
  await s.idle();
  return shown(repo);
}

export type Shown = ReturnType<typeof shown>;

/** What people see of the newest run. Comments are given as they read, with their folds open. */
export function shown(repo: StandInRepository) {
  const pull = repo.pulls.at(-1);
  const comment = (number: number | undefined, kind: string) =>
    repo.botComments(number).findLast(({ body }) => markerOf(body)?.split(":")[0] === kind)?.body ?? "";
  const status = reads(comment(1, "status"));
  const chain = status.split("\n").find((line) => line.includes(" → ")) ?? "";
  const links = [...chain.matchAll(/(\S+) (?:✓|\((\w+)\))/g)];
  const commits = pull ? repo.commits(pull.branch) : [];
  return {
    status,
    verdict: status.split("\n")[0],
    stages: Object.fromEntries(links.map(([, name, state = "passed"]) => [name, state])),
    uiReview: reads(comment(pull?.number, "ui-review")),
    swarm: reads(comment(pull?.number, "swarm")),
    pull,
    commits,
    subjects: commits.map(({ subject }) => subject),
    /** On the pull request's head. */
    check: repo.checkRuns.findLast(({ headSha }) => headSha === pull?.headSha),
  };
}

/** The calls in one turn, and the answer in the next. */
const answerAfter = (calls: Reply[], answer: object): Reply[] =>
  calls.length > 0 ? [together(...calls), submit(answer)] : [submit(answer)];

/** A plan with backend work only, unless `extra` says otherwise. */
export const plans = (extra = {}) =>
  submit({
    outcome: "plan",
    title: "Charge for delivery below 50",
    summary: "Delivery costs 5, and nothing from a total of 50.",
    criteria: ["Delivery is free at a total of 50"],
    backend: "Add delivery.js and its route.",
    ...extra,
  });

export const ON_THE_PAGE = { frontend: "Tell people about free delivery.", routes: ["/"] };

export const builds = (subject: string, ...calls: Reply[]) =>
  answerAfter(calls, { summary: "Done.", commit_subject: subject });

const answersFindings =
  (outcome: string, note: string, calls: Reply[]): Script =>
  ({ prompt }) =>
    answerAfter(calls, { results: idsIn(prompt).map((id) => ({ id, outcome, note })) });

export const fixes = (note: string, ...calls: Reply[]) => answersFindings("fixed", note, calls);
export const declines = (note: string) => answersFindings("declined", note, []);

/** An agent that builds, and then has a script for each attempt at a finding. The last serves all later ones. */
export const builder =
  (build: Script, ...attempts: Script[]): Script =>
  ({ prompt }) => {
    if (idsIn(prompt).length === 0) return build;
    const earlier = new Set(prompt.match(/^\s*Round \d+:/gm)).size;
    return attempts[Math.min(earlier, attempts.length - 1)];
  };

export const FREE = "total >= 50";
export const writeDelivery = (free = FREE) =>
  write("delivery.js", `exports.delivery = (total) => (${free} ? 0 : 5);\n`);
export const addRoute = (path: string, handler: string) =>
  edit("server.js", "const routes = {\n", `const routes = {\n  "${path}": ${handler},\n`);
export const addToPage = (html: string) => edit("page.html", "    </main>", `      ${html}\n    </main>`);

/** `free` is the condition for free delivery, in which a test can put a fault. */
export const buildsDelivery = (free = FREE) =>
  builds(
    "Add the delivery charge",
    writeDelivery(free),
    addRoute("/api/delivery", '(query) => json({ cost: require("./delivery.js").delivery(+query.get("total")) })'),
  );

export const NOTICE = '<p id="notice" class="notice">Delivery is free from 50.</p>';
/** Overflows on a phone. */
export const WIDE_NOTICE = NOTICE.replace('class="notice"', 'class="notice wide"');
export const buildsNotice = (html = NOTICE) => builds("Show the delivery notice", addToPage(html));

export const testsDelivery = (total = 60) =>
  builds(
    "Test the delivery charge",
    write("test/delivery.test.js", testFile("delivery.js", "delivery", `assert.equal(delivery(${total}), 0)`)),
  );

export const reviews = (extra = {}) => submit({ summary: "It looks right.", ...extra });

export const probesApi = (path: string, expected: string) =>
  call("probe", {
    command: `node -e "fetch(process.env.APP_URL + '${path}').then((answer) => answer.text()).then(console.log)"`,
    output_includes: expected,
  });

/** QA's turns: each list of steps is recorded for the next criterion, and `statuses` is what it then reports. */
export const walks = (steps: Reply[][], statuses: string[], extra = {}) =>
  answerAfter(
    steps.flatMap((own, index) => [call("criterion", { number: index + 1 }), ...own]),
    {
      summary: "The criteria were walked.",
      criteria: statuses.map((status, index) => ({ number: index + 1, status, note: `Seen as ${status}.`, ...extra })),
    },
  );

export const FREE_AT_50 = probesApi("/api/delivery?total=50", '{"cost":0}');

/** One scanner gets every file. */
export const assignsScopes = submit({
  scopes: [{ lens: "correctness", focus: "The charge.", files: ["delivery.js"] }],
});

/** Every agent of a run that goes well. Spread it, and replace those that a test is about. */
export const goesWell = (): Record<string, Script> => ({
  planner: plans(),
  backend: buildsDelivery(),
  frontend: buildsNotice(),
  "ui-review": reviews(),
  test: testsDelivery(),
  // The second criterion is the one that code adds, about the empty, error and loading states.
  qa: walks([[FREE_AT_50]], ["passed", "not-checked"]),
  debug: submit({ root_cause: "The condition is wrong.", fix: "Correct it.", file: "delivery.js", line: 1 }),
  "team-lead": assignsScopes,
  scanner: submit({ findings: [] }),
});
