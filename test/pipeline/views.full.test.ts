import { beforeEach, expect, jest, test } from "@jest/globals";
import { stringify } from "yaml";
import { asks, call, edit, idsIn, submit } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { shopFiles } from "../support/projects/index.ts";
import {
  builder,
  builds,
  buildsNotice,
  fixes,
  goesWell,
  ON_THE_PAGE,
  plans,
  reviews,
  walks,
} from "../support/scripts/index.ts";

jest.setTimeout(900_000);

const { s, seen, runPipeline } = usePipeline();
const plansPage = (extra = {}) =>
  plans({ ...ON_THE_PAGE, backend: null, criteria: ["The dialog tells of free delivery"], ...extra });
beforeEach(() => s.model.script({ ...goesWell(), planner: plansPage() }));

function runWith(kind: string, options = {}, later = []) {
  const stages = [
    { name: "plan", kind: "plan" },
    { name: "frontend", role: "frontend", depends_on: ["plan"] },
    { name: kind, kind, depends_on: ["frontend"], ...(later.length > 0 && { on_partial: "continue" }) },
    ...later.map((next) => ({ name: next, kind: next, depends_on: [kind] })),
  ];
  const files = { ".github/orchestrate/pipelines/pages.yml": stringify({ stages }), ...options.files };
  return runPipeline(shopFiles({ ...options, files }), {}, { words: "run pages" });
}

const stageOf = (run, kind: string) => run.record.stages.find((stage) => stage.kind === kind);
const BUTTON = '<button onclick="this.nextElementSibling.showModal()">Delivery</button>';
const dialog = (content: string) => `${BUTTON}<dialog aria-label="Delivery">${content}</dialog>`;
const FAINT = '<p id="terms" style="color: #ccc">Free from 50</p>';
const darkens = fixes("Darkened.", edit("page.html", "#ccc", "#333"));
const CLICK = { action: "click", target: "role=button" };
const hasDialog = (content = "<p>Ask us</p>") => ({
  files: {
    "page.html": `<!doctype html><html lang="en"><title>Shop</title><link rel="icon" href="data:,"><main>${dialog(content)}</main>`,
  },
});
const rewords = builds("Reword the dialog", edit("page.html", "<p>Ask us</p>", FAINT));

test("a view of the plan is measured and fixed, and its before is as far as the base gets", async () => {
  s.model.script({
    planner: plansPage({ views: [{ name: "dialog open", route: "/", steps: [CLICK] }] }),
    frontend: builder(buildsNotice(dialog(FAINT)), darkens),
  });
  const stage = stageOf(await runWith("ui-review"), "ui-review");

  expect(seen.calls("frontend")[0].prompt).toContain("open /; click role=button");
  expect(stage).toMatchObject({ status: "passed", onScreen: "seen" });
  expect(stage.findings).toMatchObject([
    {
      title: "a11y/color-contrast on /, dialog open",
      status: "fixed",
      location: { view: { steps: [CLICK] } },
      pictureAfter: expect.any(String),
    },
  ]);
  expect(stage.screenshots.at(-1).shots.filter(({ view, before, changed }) => view && before && changed)).toHaveLength(
    2,
  );
});

test("each view is pictured at the size that its steps ask for, whichever checkout has measured it", async () => {
  const widths = [600, 700, 800];
  const viewAt = (width: number) => ({
    name: `at ${width}`,
    route: "/",
    steps: [{ action: "resize", width, height: 800 }, CLICK],
  });
  s.model.script({
    planner: plansPage({ views: widths.map(viewAt) }),
    frontend: buildsNotice(dialog("<p>Free from 50</p>")),
  });
  const { shots } = stageOf(await runWith("ui-review"), "ui-review").screenshots.at(-1);

  const asked = shots.filter(({ width }) => widths.includes(width));
  expect(asked.map(({ view, width }) => [view, width])).toEqual(widths.map((width) => [`at ${width}`, width]));
});

test("a review that begins while the base is still starting for its early pictures gets them all", async () => {
  s.model.script({
    planner: plansPage({ views: [{ name: "dialog open", route: "/", steps: [CLICK] }] }),
    frontend: buildsNotice(dialog("<p>Free from 50</p>")),
  });
  const settings = { app: { setup: ["grep -q dialog page.html || sleep 5"] } };
  const stage = stageOf(await runWith("ui-review", { settings }), "ui-review");

  expect(stage).toMatchObject({ status: "passed", onScreen: "seen" });
  expect(stage.screenshots.at(-1).shots.filter(({ before }) => before)).toHaveLength(4);
});

test("a change that no view shows is partial, after the reviewer was asked for steps", async () => {
  s.model.script({ frontend: rewords });
  const run = await runWith("ui-review", hasDialog());

  expect(seen.calls("ui-review").map(({ prompt }) => prompt)).toEqual([expect.stringContaining("not on screen yet")]);
  expect(stageOf(run, "ui-review")).toMatchObject({ status: "partial", reason: { code: "never-on-screen" } });
  expect(run.status).toContain("the change was never on screen");
});

test("a page that the base does not answer is no sign that the change was on screen", async () => {
  const loops = '[302, { location: "/terms" }, ""]';
  const server = shopFiles()["server.js"].replace("const routes = {", `const routes = {\n  "/terms": () => ${loops},`);
  s.model.script({
    planner: plansPage({ routes: ["/terms"] }),
    frontend: builds("Add the terms", edit("server.js", loops, 'file("page.html", "text/html")')),
  });
  const run = await runWith("ui-review", { files: { "server.js": server } });

  expect(stageOf(run, "ui-review")).toMatchObject({ status: "partial", reason: { code: "not-compared" } });
  expect(run.status).toContain("could not be compared with the base");
});

test("identical pictures pass where the plan intends no visible change", async () => {
  s.model.script({
    planner: plansPage({ looks_the_same: true }),
    frontend: builds("Tidy the styles", edit("style.css", "#fff", "white")),
  });

  expect(stageOf(await runWith("ui-review"), "ui-review")).toMatchObject({
    status: "passed",
    onScreen: "same-as-intended",
  });
});

test("the reviewer's own walk to the change becomes a view, whose pictures and faults it is shown", async () => {
  s.model.script({
    frontend: builder(rewords, darkens),
    "ui-review": asks(
      [call("browser_open", { path: "/" }), call("browser_click", { target: "role=button" }), reviews()],
      reviews(),
      reviews(),
    ),
  });
  const stage = stageOf(await runWith("ui-review", hasDialog()), "ui-review");

  const second = seen.calls("ui-review").find(({ ask }) => ask === 1);
  expect(idsIn(second.prompt, "color-contrast")).toHaveLength(1);
  expect(stage).toMatchObject({ status: "passed", onScreen: "seen", views: [{ route: "/", steps: [CLICK] }] });
  expect(stage.findings).toMatchObject([{ status: "fixed" }]);
});

test("a view of the settings tells the dialog's old fault from the change's", async () => {
  const routes = [{ route: "/", name: "delivery", steps: [{ click: "role=button" }] }];
  s.model.script({ frontend: builds("Reword it", edit("page.html", "Ask us", "Call us")) });
  const run = await runWith("ui-review", { ...hasDialog(`<p>Ask us</p>${FAINT}`), settings: { app: { routes } } });

  expect(stageOf(run, "ui-review")).toMatchObject({ status: "passed", findings: [{ status: "preexisting" }] });
});

test("QA's states are measured once each and fixed, and its walk is filmed with the main assertion as its picture", async () => {
  const steps = [
    call("browser_open", { path: "/" }),
    call("browser_click", { target: "role=button" }),
    call("browser_expect", { that: "in-viewport", target: "text=Free from 50" }),
  ];
  const leave = [
    call("browser_press", { key: "Escape" }),
    call("browser_expect", { that: "hidden", target: "#terms" }),
  ];
  s.model.script({
    frontend: builder(buildsNotice(dialog(FAINT)), darkens),
    qa: asks(walks([[...steps, ...leave], steps], ["passed", "passed"]), walks([], ["passed", "passed"])),
  });
  const stage = stageOf(await runWith("qa"), "qa");

  expect(stage.findings).toMatchObject([{ rule: "a11y/color-contrast", fixAgent: "frontend", status: "fixed" }]);
  const [long, short] = stage.criteria;
  expect(long.picture).toBe(short.picture);
  expect(long.film).not.toBe(short.film);
});

test("browser steps prove a charge of the swarm while QA is in the app, and pass after its fix", async () => {
  const steps = [
    { action: "open", path: "/" },
    CLICK,
    { action: "expect", that: "visible", target: "text=Free from 50" },
  ];
  const position =
    (extra = {}) =>
    ({ prompt }) =>
      submit({ positions: idsIn(prompt).map((id) => ({ id, position: "real", argument: "It says 500.", ...extra })) });
  const charge = { title: "The limit is wrong", severity: "major", problem: "It says 500.", fix: "Say 50." };
  const walk = [
    call("browser_open", { path: "/" }),
    call("browser_click", { target: "role=button" }),
    call("browser_expect", { that: "visible", target: "role=dialog" }),
  ];
  // QA has ended one criterion, whose state is then being measured, and waits in the next until the debate is over.
  const [walked, answer] = walks([walk, walk], ["passed", "passed"]);
  const inApp = () => s.model.waitFor(({ agent, turn }) => agent === "qa" && turn === 1);
  const ruled = () =>
    s.model.waitFor(({ agent, prompt }) => agent === "team-lead" && !prompt.includes("Assign scopes"));
  s.model.script({
    qa: ({ turn }) => (turn === 0 ? walked : ruled().then(() => answer)),
    frontend: buildsNotice(dialog("<p>Free above 500</p>")),
    "team-lead": ({ prompt, firstPrompt }) =>
      firstPrompt.includes("Assign scopes")
        ? submit({ scopes: [{ lens: "correctness", focus: "The page.", files: ["page.html"] }] })
        : submit({
            summary: "Ruled.",
            rulings: idsIn(prompt).map((id) => ({ id, reason: "Shown.", verdict: "fixed" })),
          }),
    scanner: () =>
      inApp().then(() => submit({ findings: [{ ...charge, file: "page.html", line: 1, quote: "Free above 500" }] })),
    prosecutor: position({ reproduction: { steps } }),
    defender: position(),
    fixer: fixes("Reworded.", edit("page.html", "above 500", "from 50")),
  });
  const [finding] = stageOf(await runWith("qa", {}, ["swarm"]), "swarm").findings;

  expect(finding).toMatchObject({
    status: "fixed",
    debate: { label: "proved", reproduction: { steps, passesAfter: true } },
  });
  expect(finding.debate.reproduction.outputBefore).toContain("Step 3: Expected that text=Free from 50 is visible");
});
