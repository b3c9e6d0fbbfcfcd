import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { stringify } from "yaml";
import { GREEN, RED } from "../apps/app-project.ts";
import { MONOREPO } from "../apps/monorepo.ts";
import { colourAt } from "../browser/browsing.ts";
import { orchestrate } from "../support/commands.ts";
import { tempDir } from "../support/folders.ts";
import { call, edit, write } from "../support/model/index.ts";
import { builder, builds, fixes, plans, reviews, walks } from "../support/scripts/index.ts";
import { useScenario } from "../support/use-scenario.ts";

const PASSWORD = "correct-horse-battery";
const MIGRATION = "packages/db/migrations/3-prices.sql";
const STAGES = [
  { name: "plan", kind: "plan" },
  { name: "frontend", role: "frontend", depends_on: ["plan"] },
  { name: "ui-review", kind: "ui-review", depends_on: ["frontend"] },
  { name: "qa", kind: "qa", depends_on: ["ui-review"] },
];

const dir = tempDir({
  "operator.yml": stringify({ grants: [{ repository: "*/*", secrets: { TEST_PASSWORD: PASSWORD } }] }),
});
const { s, seen } = useScenario({ env: { ORCHESTRATE_OPERATOR_FILE: join(dir, "operator.yml") } });

test("a run on a pnpm monorepo with Next.js, PostgreSQL and a login sees a fault in the data, and its fix by a migration", async () => {
  const showsPrices = [
    write(MIGRATION, "alter table orders add price numeric default 'NaN'"),
    edit(
      "apps/web/app/page.js",
      "({ id, item }) => <li key={id}>{item}",
      "({ id, item, price }) => <li key={id}>{item}: {price} euros",
    ),
    edit("packages/db/seed.js", `rgb(${GREEN})`, `rgb(${RED})`),
  ];
  const steps = [
    call("browser_open", { path: "/" }),
    call("browser_expect", { that: "visible", target: "text=Teapot: 12 euros" }),
  ];
  s.model.script({
    planner: plans({ backend: null, frontend: "Show prices.", routes: ["/"], criteria: ["An order shows its price"] }),
    frontend: builder(
      builds("Show prices", ...showsPrices),
      fixes("A price by default.", edit(MIGRATION, "'NaN'", "12")),
    ),
    "ui-review": reviews(),
    qa: walks([steps], ["passed", "not-checked"]),
  });
  const repo = s.repository({
    files: { ...MONOREPO, ".github/orchestrate/pipelines/pages.yml": stringify({ stages: STAGES }) },
  });

  const run = await orchestrate(s, repo, "run pages");

  expect(run.status).toMatch(/^Success/);
  expect(run.history).toEqual(["Show prices", expect.stringMatching(/^F\d+ from ui-review, round 1$/)]);
  expect(run.uiReview).toMatch(/placeholder-text on \/.*\nfixed in/);
  expect(run.status).toContain(`An order shows its price · passed on ${run.pull.headSha.slice(0, 7)}`);
  expect(run.status).not.toContain("blocked");
  // Only the user's row has the colour, so the base and the head each had a database and a login of their own.
  const [phone, before, after] = seen.calls("ui-review")[0].images;
  expect(await Promise.all([phone, before, after].map((png) => colourAt(png, 360, 300)))).toEqual([RED, GREEN, RED]);
  expect(
    JSON.stringify([run.status, run.uiReview, run.pull.body, s.logs, seen.calls().map(({ prompt }) => prompt)]),
  ).not.toContain(PASSWORD);
}, 1_500_000);
