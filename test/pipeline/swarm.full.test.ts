import { execFileSync } from "node:child_process";
import { describe, expect, test } from "@jest/globals";
import { DIFF_CHARACTERS } from "../../src/pipeline/agents/briefing.ts";
import { command } from "../support/commands.ts";
import { asks, call, idsIn, refuse, submit, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import {
  CART,
  DISCOUNT,
  DISCOUNT_TEST,
  reproductionOf,
  SHIPPING,
  SHOP,
  settings,
  suite,
  TAX,
} from "../support/projects/index.ts";
import {
  advocate,
  filesOf,
  fixer,
  lead,
  notReal,
  plansGreeting,
  real,
  results,
  scanner,
  swarmFinding,
} from "../support/scripts/index.ts";
import { debateOf, plain, rowOf, statusOf } from "../support/shown.ts";

const { s, seen } = usePipeline();

async function swarm(files, extraSettings = "") {
  const repo = s.repository({ files: { ...SHOP, ...settings(SHOP[".github/orchestrate.yml"] + extraSettings) } });
  await repo.openPull({ branch: "prices", files });
  await command(s, repo, 1, "swarm");
  return repo;
}

const [REGRESSION] = DISCOUNT_TEST.files;

test("a finding is checked, merged, proved against the defence, fixed, and its reproduction stays in the suite", async () => {
  const lenses = ["correctness", "security"].map((lens) => ({ lens, focus: "The sums", files: [DISCOUNT.file] }));
  const invented = { ...DISCOUNT.charge, title: "Invented", quote: "eval(percent)" };
  const misquoted = { ...DISCOUNT_TEST, failure: "the price is off" };
  const objection = { id: "F001", position: "not-real", argument: "It is unlikely." };
  s.model.script({
    "team-lead": ({ prompt }) =>
      prompt.includes("Assign scopes")
        ? submit({ scopes: [lenses[0], { ...lenses[1], hard: true }] })
        : lead(() => ({ verdict: "fixed", severity: "minor" })),
    scanner: ({ prompt }) =>
      prompt.includes("Your lens: security")
        ? scanner({ ...DISCOUNT.charge, title: "A percentage is taken as an amount" }, invented)
        : submit({ findings: [{ ...DISCOUNT.charge, file: `b/${DISCOUNT.file}`, line: 9 }] }),
    prosecutor: asks(
      advocate((_, { turn }) => real({ reproduction: turn === 0 ? misquoted : DISCOUNT_TEST })),
      advocate(() => notReal(DISCOUNT.charge)),
    ),
    defender: asks(
      [
        submit({ positions: [{ ...objection, citation: { ...invented, quote: "if (percent > 100) throw" } }] }),
        submit({ positions: [{ id: "F001", ...notReal(DISCOUNT.charge) }] }),
      ],
      advocate(() => notReal(DISCOUNT.charge, { contests_reproduction: "No" })),
    ),
    fixer: fixer({ F001: DISCOUNT.fix }),
  });
  const repo = await swarm({ [DISCOUNT.file]: `// Prices.\n${DISCOUNT.faulty[DISCOUNT.file]}` });

  expect(seen.endings()).toEqual(["success"]);
  expect(seen.calls("scanner").map(({ model }) => /sonnet|opus/.exec(model)[0])).toEqual(["sonnet", "opus"]);
  expect(seen.calls("prosecutor")[1].results[0].text).toContain('does not contain "the price is off"');
  const [first, retry, second] = seen.calls("defender");
  expect(first.prompt).not.toContain("<reproduction");
  expect(retry.results[0]).toMatchObject({ isError: true, text: expect.stringContaining("has to cite code") });
  expect(second.prompt).toMatch(/<output>[\s\S]*discounted is wrong/);

  const debate = debateOf(repo);
  expect(debate).toMatch(/^### Swarm review.*\s+\| Id \|[\s\S]*discount\.mjs:2\b.* \| major \| proved \| fixed in/);
  expect(debate).toMatch(/Charge\*\* \(scanner-1, scanner-2\)[\s\S]*Defence[\s\S]*Ruling on F001/);
  expect(debate).toMatch(
    /kept as a regression test[\s\S]*Before the fix:[\s\S]*# fail 1[\s\S]*After the fix:[\s\S]*# pass 1/,
  );
  expect(debate).toMatch(/does not exist: 1 claim[\s\S]*duplicates: 1 claim/);
  expect(debate).toContain(repo.head("prices").slice(0, 7));
  expect([repo.commits("prices").length, repo.file("prices", REGRESSION.path)]).toEqual([2, REGRESSION.content]);
  expect(statusOf(repo)).toContain("`node --test` passed (3 tests)");
});

test("a contested reproduction proves nothing, one that passes refutes nothing, and one round is enough to prove", async () => {
  const reproductions = {
    F001: DISCOUNT_TEST,
    F002: reproductionOf(SHIPPING.file, "shipsFree", "shipsFree(51)"),
    F003: reproductionOf(TAX.file, "tax", "tax(9) === 3"),
  };
  const contest = notReal(TAX.charge, { contests_reproduction: "Nobody asked for a tax of 3." });
  s.model.script({
    ...swarmFinding(DISCOUNT.charge, SHIPPING.charge, TAX.charge),
    prosecutor: advocate((id) => real({ reproduction: reproductions[id] })),
    defender: advocate((id, { ask }) => (id === "F003" && ask > 0 ? contest : real())),
  });
  const all = { ...DISCOUNT.faulty, ...SHIPPING.faulty, ...TAX.faulty };
  const repo = await swarm(all, "max_fix_loops: 0\nswarm:\n  debate_rounds: 1");

  expect(["F001", "F002", "F003"].map((id) => rowOf(repo, id))).toEqual([
    "proved: open",
    "agreed: open",
    "disputed: open",
  ]);
  expect(debateOf(repo)).toMatch(/did not fail[\s\S]*The defender contests it: Nobody asked for a tax of 3/);
});

test("a fix is taken back if it fails its reproduction, breaks or cuts short the suite, or holds a secret", async () => {
  const others = ["a.mjs", "b.mjs", "c.mjs"];
  const charges = others.map((file) => ({ ...TAX.charge, file }));
  // Put together here, so that no scanner takes this file for a leak.
  const token = ["npm", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"].join("_");
  s.model.script({
    ...swarmFinding(),
    "team-lead": ({ prompt }) =>
      prompt.includes("Assign scopes")
        ? submit({ scopes: [{ lens: "correctness", focus: "All of it", files: [] }] })
        : lead((id) => ({ verdict: ["F001", "F005"].includes(id) ? "fixed" : "open" })),
    scanner: scanner(DISCOUNT.charge, ...charges, SHIPPING.charge),
    prosecutor: advocate((id) => real(id === "F001" && { reproduction: DISCOUNT_TEST })),
    fixer: fixer({
      F001: write(DISCOUNT.file, "export const discounted = (price) => price;\n"),
      F002: write("cart.mjs", CART.replace("sum + price", "sum - price")),
      F003: write("cart.mjs", `${CART}process.exit(0);\n`),
      F004: write("c.mjs", `export const token = "${token}";\n`),
      F005: SHIPPING.fix,
    }),
  });
  const files = Object.fromEntries(others.map((file) => [file, TAX.faulty[TAX.file]]));
  const repo = await swarm({ ...files, ...DISCOUNT.faulty, ...SHIPPING.faulty }, "max_fix_loops: 1");

  const failures = debateOf(repo).split("#### Failed fixes")[1];
  expect(failures).toMatch(/F001.*taken back: the reproduction still fails/);
  expect(failures).toMatch(/F002.*taken back: it breaks `node --test`/);
  expect(failures).toMatch(/F003.*passed 2 tests before it, and only 0 with it/);
  expect(failures).toMatch(/F004.*seems to hold a secret: c\.mjs:1/);
  // The lead called the first one fixed too.
  expect([rowOf(repo, "F001"), rowOf(repo, "F005")]).toEqual(["proved: open, fix failed", "agreed: fixed"]);
  expect(repo.diff("prices", repo.head("prices~")).map(({ filename }) => filename)).toEqual([SHIPPING.file]);
  expect(seen.endings()).toEqual(["partial"]);
});

test("the tests of a reproduction do not make up for those that its fix keeps from running", async () => {
  const more = ["a", "b", "c"].map((name) => `test("${name}", () => assert.equal(discounted(0, 0), 0));\n`).join("");
  const reproduction = { ...DISCOUNT_TEST, files: [{ ...REGRESSION, content: REGRESSION.content + more }] };
  s.model.script({
    ...swarmFinding(DISCOUNT.charge),
    prosecutor: advocate(() => real({ reproduction })),
    fixer: fixer({ F001: together(DISCOUNT.fix, write("sizes.mjs", 'export default ["S"];\n')) }),
  });
  const sizes = {
    "sizes.mjs": 'export default ["S", "M"];\n',
    "test/sizes.test.mjs": suite(
      'import sizes from "../sizes.mjs";',
      "for (const size of sizes) test(size, () => assert.equal(size.length, 1));",
    ),
  };
  const repo = await swarm({ ...DISCOUNT.faulty, ...sizes }, "max_fix_loops: 1");

  expect(debateOf(repo)).toMatch(/F001.*passed 4 tests before it, and only 3 with it/);
  expect([seen.endings(), repo.commits("prices").length]).toEqual([["partial"], 1]);
});

test("a reproduction is still added to the suite after a fix that copied it there was taken back", async () => {
  const broken = write("cart.mjs", CART.replace("sum + price", "sum - price"));
  const attempts = [together(DISCOUNT.fix, write(REGRESSION.path, REGRESSION.content), broken), DISCOUNT.fix];
  s.model.script({
    ...swarmFinding(DISCOUNT.charge),
    prosecutor: advocate(() => real({ reproduction: DISCOUNT_TEST })),
    fixer: (request) => fixer({ F001: attempts[Number(request.prompt.includes("taken back"))] })(request),
  });
  const repo = await swarm(DISCOUNT.faulty);

  expect(debateOf(repo)).toMatch(/taken back: it breaks `node --test`/);
  expect([seen.endings(), repo.file("prices", REGRESSION.path)]).toEqual([["success"], REGRESSION.content]);
});

test("a reproduction that the suite does not pick up is left out, although the fix adds a test of its own", async () => {
  const path = "checks/discount.spec.mjs";
  const reproduction = reproductionOf(DISCOUNT.file, "discounted", "discounted(200, 10) === 180", path);
  s.model.script({
    ...swarmFinding(DISCOUNT.charge),
    prosecutor: advocate(() => real({ reproduction })),
    fixer: fixer({ F001: together(DISCOUNT.fix, write(REGRESSION.path, REGRESSION.content)) }),
  });
  const repo = await swarm(DISCOUNT.faulty);

  const committed = repo.diff("prices", repo.head("prices~")).map(({ filename }) => filename);
  expect([rowOf(repo, "F001"), committed]).toEqual(["proved: fixed", [DISCOUNT.file, REGRESSION.path]]);
});

test("30,000 lines, far from the base: generated files are left out, unread ones listed, and a resume reads only those", async () => {
  const lines = (count: number, name: string) =>
    Array.from({ length: count }, (_, line) => `export const ${name}${line} = ${line};\n`).join("");
  const modules = Array.from({ length: 10 }, (_, index) => [`src/m${index}.js`, lines(1000, "value")]);
  const repo = s.repository({ files: { ".gitattributes": "api/** linguist-generated\n" } });
  const generated = { "package-lock.json": lines(8000, "lock"), "api/client.js": lines(4000, "call") };
  const files = { ...generated, ...Object.fromEntries(modules), "table.js": lines(8000, "row"), ...SHIPPING.faulty };
  await repo.openPull({ branch: "large", files: { ...files, ...TAX.faulty } });
  const commit =
    "commit refs/heads/main\ncommitter maintainer <maintainer@example.com> 1700000000 +0000\ndata 4\nMore\n";
  const input = `${commit}from refs/heads/main^0\n${commit.repeat(499)}`;
  execFileSync("git", ["--git-dir", repo.state.git.dir, "fast-import", "--quiet"], { input });
  await repo.push("main", { "elsewhere.js": "// Not part of the pull request.\n" });

  const scopes = [{ lens: "correctness", focus: "All of it", files: [] }];
  const assigning = (rulings) => (request) => (request.prompt.includes("Assign scopes") ? submit({ scopes }) : rulings);
  s.model.script({
    ...swarmFinding(),
    "team-lead": assigning(lead(() => ({}))),
    scanner: ({ prompt }) => (prompt.includes("row7999 ") ? refuse() : scanner(SHIPPING.charge)),
    fixer: ({ prompt }) => results(prompt, "declined", "A person has to decide."),
  });
  await command(s, repo, 1, "swarm");

  const read = new Set(seen.calls("scanner").flatMap(filesOf));
  expect([...read].sort()).toEqual([SHIPPING.file, ...modules.map(([path]) => path), "table.js", TAX.file]);
  expect(Math.max(...seen.calls("scanner").map(({ prompt }) => prompt.length))).toBeLessThan(DIFF_CHARACTERS + 5000);
  expect(debateOf(repo)).toContain("**Nobody read:** `table.js`\n");
  expect(debateOf(repo)).toContain("Left out as generated: `api/client.js`\n");
  expect(debateOf(repo)).toContain("Left out as lock files: `package-lock.json`");
  expect(seen.endings()).toEqual(["partial"]);

  // A person mends the finding, and adds a file with that.
  seen.reset();
  await repo.push("large", { ...SHIPPING.cured, "limits.js": "export const FREE_FROM = 50;\n" });
  s.model.script({ ...swarmFinding(), "team-lead": assigning(lead()) });
  await command(s, repo, 1, "resume");

  expect([...new Set(seen.calls("scanner").flatMap(filesOf))]).toEqual(["table.js"]);
  expect([seen.endings(), rowOf(repo, "F001"), seen.calls("fixer")]).toEqual([["success"], "agreed: fixed", []]);
  expect(debateOf(repo)).not.toContain("Nobody read");
});

test("files that nobody read make the stage partial, though nothing was found", async () => {
  s.model.script({
    ...swarmFinding(),
    scanner: (request) => (filesOf(request).includes(TAX.file) ? refuse() : scanner()),
  });
  const repo = await swarm({ ...SHIPPING.cured, ...TAX.faulty });
  expect([seen.endings(), repo.checkRuns.at(-1).conclusion]).toEqual([["partial"], "action_required"]);
  expect(statusOf(repo)).toContain("Nobody read 1 of the changed files.");
});

describe("a task that is a bug", () => {
  const done = submit({ summary: "Done." });
  /** QA tries the function with that input. */
  async function mend(input: string, output: string, scripts) {
    const probe = `node -e 'import("./discount.mjs").then((it) => console.log(it.discounted(${input})))'`;
    s.model.script({
      ...swarmFinding(),
      planner: plansGreeting({ kind: "bug", size: "normal" }),
      qa: [
        together(call("criterion", { number: 1 }), call("probe", { command: probe, output_includes: output })),
        submit({
          summary: "Tried.",
          criteria: [
            { number: 1, status: "passed", note: `It gives ${output}.` },
            { number: 2, status: "not-checked", note: "There is no page." },
          ],
        }),
      ],
      ...scripts,
    });
    const repo = s.repository({ files: { ...SHOP, ...DISCOUNT.faulty } });
    await repo.openIssue({ title: "Ten percent off 200 gives 190" });
    await command(s, repo, 1);
    return repo;
  }
  const reproducing = (script) => (request) => (request.prompt.includes("This bug is not fixed yet") ? script : done);

  test("gets a test that fails first, holds the fix to it, and keeps it", async () => {
    const repo = await mend("200, 10", "180", {
      test: reproducing(submit({ summary: "It gives 190.", reproduction: DISCOUNT_TEST })),
      implementer: [write(DISCOUNT.file, "export const discounted = (price) => price;\n"), done],
      debug: submit({ root_cause: "The percentage is ignored.", fix: "Use it." }),
      fixer: ({ prompt }) => [DISCOUNT.fix, results(prompt)],
    });

    expect(seen.endings()).toEqual(["success"]);
    expect(
      seen
        .calls()
        .map(({ agent }) => agent)
        .slice(0, 3),
    ).toEqual(["planner", "test", "implementer"]);
    expect([idsIn(seen.prompt("fixer")), seen.prompt("fixer")]).toEqual([
      ["F001"],
      expect.stringContaining("The bug is still there"),
    ]);
    expect(repo.file(repo.pull().branch, REGRESSION.path)).toBe(REGRESSION.content);
    expect(plain(repo.pull().body)).toMatch(/Reproduced: `node --test \S+` fails before .* passes now, and is kept/);
  });

  test("that no test reaches is reproduced by replaying the steps of QA on the base", async () => {
    const repo = await mend("200, 10", "180", {
      test: reproducing(submit({ summary: "No test can reach it." })),
      implementer: [DISCOUNT.fix, done],
    });
    expect(plain(repo.pull().body)).toContain("Reproduced by replay");
  });

  test('says "not reproduced" when neither the test nor the steps of QA fail on the base', async () => {
    const passing = reproductionOf(DISCOUNT.file, "discounted", "discounted(100, 10) === 90");
    const repo = await mend("100, 10", "90", {
      test: reproducing([submit({ summary: "Here.", reproduction: passing }), submit({ summary: "100 hides it." })]),
      implementer: [DISCOUNT.fix, done],
    });

    expect(seen.calls("test")[1].results[0].text).toContain("It passed on the first run.");
    expect(plain(repo.pull().body)).toContain("Not reproduced: 100 hides it.");
    expect(repo.files(repo.pull().branch)).not.toContain(REGRESSION.path);
  });
});
