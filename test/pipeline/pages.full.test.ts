import { beforeEach, describe, expect, jest, test } from "@jest/globals";
import sharp from "sharp";
import { stringify } from "yaml";
import { colourAt } from "../browser/browsing.ts";
import { orchestrate } from "../support/commands.ts";
import { asks, call, edit, idsIn, submit, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { openShop, page, type ShopOptions, shopFiles } from "../support/projects/index.ts";
import {
  addRoute,
  addToPage,
  builder,
  builds,
  buildsNotice,
  declines,
  fixes,
  goesWell,
  NOTICE,
  ON_THE_PAGE,
  plans,
  reviews,
  WIDE_NOTICE,
  walks,
} from "../support/scripts/index.ts";

// A run here inspects its page several times, which a busy machine stretches to minutes.
jest.setTimeout(900_000);

const { s, seen } = usePipeline();

const plansPage = (extra = {}) =>
  plans({ ...ON_THE_PAGE, backend: null, criteria: ["The page tells of free delivery"], ...extra });

beforeEach(() => s.model.script({ ...goesWell(), planner: plansPage() }));

const UI_REVIEW = { name: "ui-review", kind: "ui-review", on_partial: "continue" };
const QA = { name: "qa", kind: "qa", on_partial: "continue" };
const CODE_REVIEW = { name: "code-review", kind: "gate", role: "reviewer" };

/** A shop whose pipeline `pages` plans, builds the frontend, and then has only the stages that a test is about. */
function shopWith(later: { name: string }[], options: ShopOptions = {}, earlier: { name: string }[] = []) {
  const all = [{ name: "plan", kind: "plan" }, ...earlier, { name: "frontend", role: "frontend" }, ...later];
  const stages = all.map((stage, index) => ({ ...stage, depends_on: index > 0 ? [all[index - 1].name] : [] }));
  const files = { ".github/orchestrate/pipelines/pages.yml": stringify({ stages }), ...options.files };
  return openShop(s, { ...options, files });
}

/** A pipeline without QA or tests proves no criterion, so that is all that may be left for a person. */
function expectAllStagesPassed({ verdict, stages }) {
  expect(verdict).toBe("Partial: built; a person has to check 1 criterion");
  expect(new Set(Object.values(stages))).toEqual(new Set(["passed"]));
}

const rulings = (ids: string[], verdict: string, reason: string) => ids.map((id) => ({ id, verdict, reason }));
const judged = (title: string, extra = {}) => ({
  title,
  severity: "major",
  problem: `${title}.`,
  fix: "Mend it.",
  ...extra,
});

/** A code review that finds one fault, and accepts its fix. */
const findsOneFault = asks(
  reviews({ findings: [judged("It needs tidying", { fix_agent: "implementer" })] }),
  ({ prompt }) => reviews({ rulings: rulings(idsIn(prompt), "fixed", "It is tidy.") }),
);

const PLACEHOLDER = '<p id="example">Your price is NaN</p>';
const openPage = call("browser_open", { path: "/" });
const seesText = (text: string) => call("browser_expect", { that: "visible", target: `text=${text}` });

test("the frontend agent sees each of its edits in the browser, also one that needs a restart", async () => {
  const offer = (text: string) => `() => [200, { "content-type": "text/html" }, "<p>${text}</p>"]`;
  const looksFor = (text: string) => [call("browser_open", { path: "/offers" }), seesText(text)];
  const steps = [
    addRoute("/offers", offer("Soon")),
    ...looksFor("Soon"),
    edit("server.js", "Soon", "Now"),
    ...looksFor("Now"),
  ];
  s.model.script({ frontend: builds("Add the offers", ...steps) });
  await orchestrate(s, shopWith([]), "run pages");

  const results = seen
    .calls("frontend")
    .at(-1)
    .results.filter(({ name }) => name === "browser_expect");
  expect(results.map(({ text }) => text)).toEqual(
    ["Soon", "Now"].map((text) => expect.stringContaining(`As expected: text=${text} is visible.`)),
  );
});

describe("the UI review", () => {
  test("is not blocked by a fault that the base has too, nor by a rule that the settings ignore", async () => {
    const repo = shopWith([UI_REVIEW], {
      files: { "page.html": page(WIDE_NOTICE) },
      settings: { ui: { ignore: [{ rule: "placeholder-text", route: "/", selector: "#example" }] } },
    });
    s.model.script({ frontend: buildsNotice(PLACEHOLDER) });
    const run = await orchestrate(s, repo, "run pages");

    expectAllStagesPassed(run);
    expect(run.commits).toHaveLength(1);
    expect(run.status).toContain("; 1 finding already on the base");
    expect(run.uiReview).toMatch(/viewport-overflow on .*\nalready on the base · measured/);
    expect(run.uiReview).not.toContain("placeholder-text");
    expect(run.uiReview).toContain("After, with the changed area marked");
  });

  test("overrules a reviewer that calls a measured fault fixed, and shows the reason for a dismissal", async () => {
    s.model.script({
      frontend: builder(buildsNotice(WIDE_NOTICE + PLACEHOLDER), declines("It has to be that wide.")),
      "ui-review": ({ prompt }) =>
        reviews({
          rulings: [
            ...rulings(idsIn(prompt, "viewport-overflow"), "fixed", "It looks fine to me."),
            ...rulings(idsIn(prompt, "placeholder-text"), "dismissed", "The page quotes it on purpose."),
          ],
        }),
    });
    const run = await orchestrate(s, shopWith([UI_REVIEW]), "run pages");

    expect(run.verdict).toBe("Partial: 1 finding is open");
    expect(run.uiReview).toMatch(/viewport-overflow on .*\nopen, fix declined · measured/);
    expect(run.uiReview).toMatch(/placeholder-text on .*\ndismissed · measured[\s\S]*The page quotes it on purpose\./);
    expect(seen.calls("frontend").filter(({ prompt }) => idsIn(prompt).length > 0)).toHaveLength(1);
    expect(seen.prompt("frontend")).not.toContain("placeholder-text");
  });

  test("has the resumed reviewer rule on its own findings, and keeps open the one that it leaves out", async () => {
    const place = { route: "/", selector: "#notice" };
    s.model.script({
      frontend: builder(buildsNotice(), fixes("Restyled.", edit("style.css", "#cde", "#fd8"))),
      "ui-review": asks(
        reviews({ findings: [judged("The notice is dull", place), judged("The notice is too low", place)] }),
        ({ prompt }) => reviews({ rulings: rulings(idsIn(prompt, "dull"), "fixed", "It stands out now.") }),
      ),
    });
    const run = await orchestrate(s, shopWith([UI_REVIEW], { settings: { max_fix_loops: 1 } }), "run pages");

    expect(seen.calls("ui-review").map(({ ask }) => ask)).toEqual([0, 1]);
    expect(seen.prompt("ui-review")).toContain("#fd8");
    expect(run.verdict).toBe("Partial: 1 finding is open");
    expect(run.status).toContain("[ ] F002 (major) The notice is too low");
    expect(run.uiReview).toContain(`fixed in ${run.commits[1].sha.slice(0, 7)} · the reviewer's judgement`);
    expect(run.uiReview).toMatch(/As found\s+After the fix/);
  });

  test("says that a route gives 404 or 500, with the log and the setting, and asks no reviewer", async () => {
    const broken = addRoute("/orders", '() => (console.error("No table orders"), [500, {}, "Sorry"])');
    s.model.script({
      planner: plansPage({ routes: ["/offers", "/orders"] }),
      frontend: builder(builds("Add the orders", broken), declines("There is no such table.")),
    });
    const run = await orchestrate(s, shopWith([UI_REVIEW]), "run pages");

    expect(run.verdict).toBe("Partial: 2 findings are open");
    expect(run.status).toMatch(/The route \/offers gives 404[\s\S]*app\.routes/);
    expect(run.status).toMatch(/The route \/orders gives 500[\s\S]*app\.setup/);
    expect(run.status).toContain("No table orders");
    expect(seen.calls("ui-review")).toEqual([]);
  });

  test("spends no round on a route that fails on the base too, does not pass, and names the hosts out of reach", async () => {
    const server = shopFiles()["server.js"].replace(
      "const routes = {\n",
      `const routes = {
  "/orders": () => {
    fetch("https://staging.invalid/orders").catch(() => {});
    require("node:net").connect(5432, "db.invalid").on("error", console.error);
    return console.error("No table orders"), [500, {}, "Sorry"];
  },\n`,
    );
    s.model.script({ planner: plansPage({ routes: ["/orders"] }) });
    const run = await orchestrate(s, shopWith([UI_REVIEW], { files: { "server.js": server } }), "run pages");

    expect(run.verdict).toMatch(/^Partial/);
    expect(run.status).toMatch(
      /The route \/orders gives 500, as it does on the base, and was not reviewed\..*app\.setup/,
    );
    expect(run.status).toContain("No table orders");
    expect(run.status).toContain("The sandbox blocked staging.invalid");
    expect(run.status).toContain("db.invalid could not be looked up");
    expect(seen.calls("frontend").filter(({ prompt }) => idsIn(prompt).length > 0)).toEqual([]);
  });

  test("shows the reviewer all of a 12,000 px page from a Python server, before and after a fix at its foot", async () => {
    const foot = (notice: string) => `<div style="height: 11750px"></div>${notice}`;
    const repo = shopWith([UI_REVIEW], {
      app: false,
      files: { "index.html": page(foot("")), "style.css": shopFiles()["style.css"] },
      settings: { commands: { check: [], dev: "python3 -m http.server 8123 --bind 127.0.0.1" } },
    });
    s.model.script({
      frontend: builder(
        builds("Show the notice", edit("index.html", foot(""), foot(WIDE_NOTICE))),
        fixes("Narrowed.", edit("index.html", "notice wide", "notice")),
      ),
    });
    const run = await orchestrate(s, repo, "run pages");

    expectAllStagesPassed(run);
    expect(run.uiReview).toMatch(/viewport-overflow on .*\nfixed in/);
    expect(run.uiReview).not.toContain("too tall");
    const [first, second] = seen.calls("ui-review");
    expect(first.images.length).toBeGreaterThan(20);
    const sizes = await Promise.all(second.images.map((png) => sharp(png).metadata()));
    expect(sizes.map(({ width }) => width)).toEqual([...Array(6).fill(375), ...Array(6).fill(1280)]);
    expect(await colourAt(second.images.at(-1), 640, sizes.at(-1).height - 30)).toEqual([0xcc, 0xdd, 0xee]);
  });

  test("blocks on an old fault that became worse, and on a planned page that is blank as on the base", async () => {
    const tag = (width: number) => `<p id="tag" class="notice" style="width: 80px; overflow: hidden">
      <span style="display: inline-block; width: ${width}px; text-align: right">Sale</span></p>`;
    const server = shopFiles()["server.js"].replace(
      "const routes = {\n",
      'const routes = {\n  "/offers": () => [200, { "content-type": "text/html" }, "<div id=root></div>"],\n',
    );
    const repo = shopWith([UI_REVIEW], { files: { "server.js": server, "page.html": page(tag(90)) } });
    s.model.script({
      planner: plansPage({ routes: ["/", "/offers"] }),
      frontend: builder(builds("Move the tag", edit("page.html", "90px", "105px")), declines("It stays.")),
    });
    const run = await orchestrate(s, repo, "run pages");

    expect(run.verdict).toBe("Partial: 2 findings are open");
    expect(run.status).toMatch(/\(major\) clipped-text on \//);
    expect(run.status).toMatch(/\(critical\) blank-page on \/offers/);
  });

  test("blocks on an old fault that grew over the same widths", async () => {
    const banner = (width: number) => `<p id="banner" class="notice" style="width: ${width}px">Sale</p>`;
    s.model.script({ frontend: builder(builds("Widen it", edit("page.html", "1500px", "3000px")), declines("No.")) });
    const run = await orchestrate(
      s,
      shopWith([UI_REVIEW], { files: { "page.html": page(banner(1500)) } }),
      "run pages",
    );

    expect(run.verdict).toBe("Partial: 1 finding is open");
    expect(run.status).toMatch(/\(major\) viewport-overflow on \//);
  });

  test("fails at a login wall, and passes on a resume once the settings say how to log in", async () => {
    const form =
      '<form action="/enter"><label>Password <input type="password" name="word"></label> <button>Log in</button></form>';
    const server = shopFiles()["server.js"].replace(
      /^ {2}"\/": .*$/m,
      `  "/": (_, { headers }) => (headers.cookie === "in=1" ? file("page.html", "text/html") : [302, { location: "/login" }]),
  "/login": () => file("login.html", "text/html"),
  "/enter": (query) => [302, { location: "/", "set-cookie": \`in=\${Number(query.get("word") === "sesame")}\` }],`,
    );
    const repo = shopWith([UI_REVIEW], { files: { "server.js": server, "login.html": page(form) } });
    const walled = await orchestrate(s, repo, "run pages");

    expect(walled.verdict).toBe("Failed in ui-review");
    expect(walled.status).toMatch(/The route \/ redirects to a login page, \/login\..*app\.login/);
    expect(seen.calls("ui-review")).toEqual([]);

    const login = [{ open: "/login" }, { type: "sesame", into: "input" }, { click: "button" }, { expect: "text=mugs" }];
    const settings = ".github/orchestrate.yml";
    await repo.push("main", { [settings]: shopFiles({ settings: { app: { login } } })[settings] });
    const resumed = await orchestrate(s, repo, "resume");

    expectAllStagesPassed(resumed);
    expect(seen.prompt("ui-review")).toMatch(/<accessibility-tree[\s\S]*Delivery is free from 50/);
    expect(resumed.uiReview).toContain("After, with the changed area marked");
  });
});

describe("QA", () => {
  test("has a failed criterion fixed and replays it, and takes no word for one that was not exercised", async () => {
    const button = (text: string) => `<button onclick="this.after('${text}')">Delivery</button>`;
    const steps = [openPage, call("browser_click", { target: "role=button" }), seesText("Free from 50")];
    const [walk, claim] = walks([steps], ["failed", "passed"]);
    s.model.script({
      frontend: builder(buildsNotice(button("Soon")), fixes("It tells.", edit("page.html", "Soon", "Free from 50"))),
      qa: asks([walk, claim, claim], walks([], ["passed", "not-checked"])),
    });
    const run = await orchestrate(s, shopWith([QA]), "run pages");

    expect(seen.calls("qa")[0].images).toHaveLength(1);
    expect(seen.calls("qa")[2].results[0].text).toContain("by its assertions it is not-checked");
    expect(seen.prompt("frontend")).toMatch(/Not met: The page tells of free delivery[\s\S]*role=button/);
    expect(run.history.at(-1)).toBe("F001 from qa, round 1");
    expect(run.verdict).toMatch(/^Success/);
    expect(run.status).toContain(`The page tells of free delivery · passed on ${run.pull.headSha.slice(0, 7)}`);
    expect(run.status).toContain("qa did not check “The empty, error and loading states");
  });

  test("has no `probe` when its profile has no shell", async () => {
    const profile = "---\nname: qa\ndescription: Uses the app\ntools: read, browser\n---\nYou click and type only.\n";
    s.model.script({ "You click and type only": walks([[openPage, seesText("Delivery")]], ["passed", "not-checked"]) });
    const run = await orchestrate(
      s,
      shopWith([QA], { files: { ".github/orchestrate/agents/qa.md": profile } }),
      "run pages",
    );

    expect(run.verdict).toMatch(/^Success/);
    const [{ tools }] = seen.calls("You click and type only");
    expect(tools).toEqual(expect.arrayContaining(["criterion", "browser_click"]));
    expect(tools.filter((name) => name === "probe" || name === "shell")).toEqual([]);
  });

  test("does not call a bug reproduced because a step finds no target on the base", async () => {
    const steps = [openPage, call("browser_click", { target: "#more" }), seesText("Delivery is free")];
    s.model.script({
      planner: plansPage({ kind: "bug" }),
      test: submit({ summary: "No test reaches the page." }),
      frontend: buildsNotice(`${NOTICE}<button id="more">More</button>`),
      qa: walks([steps], ["passed", "not-checked"]),
    });
    const reproduce = { name: "reproduce", kind: "reproduce" };
    const run = await orchestrate(s, shopWith([QA], {}, [reproduce]), "run pages");

    expect(run.verdict).toMatch(/^Success/);
    expect(run.pull.body).toContain("Not reproduced");
    expect(run.pull.body).not.toContain("Reproduced by replay");
  });

  test("does not pass when it exercised nothing", async () => {
    s.model.script({
      planner: plans(),
      frontend: builds("Add a note", write("NOTE", "x")),
      qa: walks([], ["passed"])[0],
    });
    const run = await orchestrate(s, shopWith([QA]), "run pages");

    expect(run.verdict).toMatch(/^Partial/);
    expect(run.status).toContain("QA could not exercise any of the criteria.");
  });

  test("does not pass when the change keeps the app from starting", async () => {
    const breaks = edit("server.js", "const routes", 'throw new Error("No stock");\nconst routes');
    s.model.script({ frontend: builder(builds("Check the stock", breaks), declines("It has to stop.")) });
    const run = await orchestrate(s, shopWith([UI_REVIEW, QA]), "run pages");

    expect(run.status).toContain("[ ] F001 (critical) The app does not start");
    expect(run.status).toContain("Error: No stock");
    expect(run.stages).toMatchObject({ "ui-review": "partial", qa: "partial" });
  });
});

describe("the final gate", () => {
  test("catches a later fix that breaks the page and a replay, and uses the rounds that are left", async () => {
    const reworded = WIDE_NOTICE.replace("is free", "is on us");
    s.model.script({
      frontend: builder(buildsNotice(), ({ prompt }) =>
        prompt.includes("viewport-overflow")
          ? fixes("Narrowed.", edit("page.html", "notice wide", "notice"))
          : declines("The new words are better."),
      ),
      qa: walks([[openPage, seesText("Delivery is free")]], ["passed", "not-checked"]),
      reviewer: findsOneFault,
      implementer: fixes("Tidied.", edit("page.html", NOTICE, reworded)),
    });
    const run = await orchestrate(s, shopWith([UI_REVIEW, QA, CODE_REVIEW]), "run pages");

    expect(run.history.slice(1)).toEqual(["F001 from code-review, round 1", "F002 from ui-review, round 1"]);
    expect(run.stages).toMatchObject({ "ui-review": "passed", qa: "partial", "final-gate": "partial" });
    expect(run.status).toContain("[ ] F003 (major) Not met: The page tells of free delivery");
    expect(run.check.conclusion).toBe("action_required");
    expect(seen.calls("ui-review")).toHaveLength(1);
    expect(seen.calls("qa").map(({ ask }) => ask)).toEqual([0, 0]);
  });

  test.each([[["/offers"]], [["/", "/offers"]]])(
    "has a page of %j reviewed that only a later fix made answer",
    async (routes) => {
      s.model.script({
        planner: plansPage({ routes }),
        frontend: builder(builds("Show the notice", addToPage(NOTICE)), declines("Routes are not mine.")),
        reviewer: findsOneFault,
        implementer: fixes("Added the route.", addRoute("/offers", '() => file("page.html", "text/html")')),
      });
      const run = await orchestrate(s, shopWith([UI_REVIEW, CODE_REVIEW]), "run pages");

      expectAllStagesPassed(run);
      const sawOffers = seen.calls("ui-review").map(({ prompt }) => prompt.includes("Route /offers at"));
      expect([sawOffers.at(-1), sawOffers.filter(Boolean).length]).toEqual([true, 1]);
      expect(run.uiReview).toContain("with no picture of the base");
    },
  );
});
