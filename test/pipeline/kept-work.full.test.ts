import { describe, expect, test } from "@jest/globals";
import { Stop } from "../../src/core/fault.ts";
import { LIMITS } from "../../src/core/limits.ts";
import { orchestrate } from "../support/commands.ts";
import { writeFiles } from "../support/folders.ts";
import type { StandInRepository } from "../support/github/repository.ts";
import { call, hang, httpError, refuse, say, shell, submit, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { CART, pipelineFile, README, SHOP } from "../support/projects/index.ts";
import { builder, done, findsCause, plansGreeting, results } from "../support/scripts/index.ts";

const { s, seen } = usePipeline({ env: { ORCHESTRATE_MODEL_PATIENCE_SECONDS: "1" } });

/** The repository of the run under way, for scripts that act on it as a person would. */
let repo: StandInRepository;
function runPipeline(files, scripts, command = "") {
  repo = s.repository({ files });
  const next = async (words, changed = {}) => {
    s.model.script(changed);
    await orchestrate(s, repo, words);
    return { record: s.records(repo).at(-1), next };
  };
  return next(command, scripts);
}

// Put together here, so that no scanner takes this file for a leak.
const DATABASE = ["postgres://app", "changeme123@db.mycompany.com/app"].join(":");
const GREETS = write("README.md", "# Shop\n\nWelcome.\n");
const planner = plansGreeting();
const branchFile = (run, path) => repo.file(run.record.git.branch, path);
const cancels = async () => {
  await s.send(repo, 1, "cancel");
  return hang();
};
const runsOutOfTime = () => {
  s.stop(repo, new Stop("time-limit", "The run reached its time limit."));
  return hang();
};
/** Does this in the first turn, and the other in all later ones. */
const thenEnds = (first, ending) => (request) => (request.turn === 0 ? first : ending);

describe("a builder's edits are there on resume, and count for nothing until then", () => {
  test.each([
    ["an outage", httpError(529, { headers: {} }), "failed"],
    ["prose", say("I am nearly done."), "failed"],
    ["a refusal", refuse(), "failed"],
    ["a cancel", cancels, "cancelled"],
    ["the run's time limit", runsOutOfTime, "partial"],
  ])("after %s", async (_, ending, status) => {
    const leaks = together(GREETS, write("db.txt", DATABASE));
    const first = await runPipeline(README, { planner, implementer: thenEnds(leaks, ending) });
    expect(first.record).toMatchObject({ status, commits: [] });
    const stage = first.record.stages.find(({ name }) => name === "implement");
    expect(stage).toMatchObject({
      built: false,
      notes: [expect.stringContaining("db.txt:1"), expect.stringContaining("saved")],
    });

    const second = await first.next("resume", { implementer: [shell("cat README.md; ls"), done()] });
    expect(seen.calls("implementer").at(-1)).toMatchObject({
      prompt: expect.stringMatching(/cut short[\s\S]*- README.md\n.*not kept.*db.txt:1/),
      results: [{ text: "# Shop\n\nWelcome.\nREADME.md" }],
    });
    expect([second.record.status, branchFile(second, "README.md")]).toEqual(["success", "# Shop\n\nWelcome.\n"]);
    expect(second.record.stages.flatMap(({ unfinished }) => Object.keys(unfinished ?? {}))).toEqual([]);
    expect(second.record.stages.flatMap(({ notes }) => notes).join()).not.toMatch(/not kept|saved/);
  });

  test("and a test that was skipped before the cancel still needs consent", async () => {
    const skips = shell(`sed -i 's/^test(/test.skip(/' test/cart.test.mjs`);
    const first = await runPipeline(SHOP, { planner, implementer: thenEnds(skips, cancels) });
    const second = await first.next("resume", { implementer: done() });
    expect(second.record).toMatchObject({ status: "failed", commits: [], reason: { code: "checks-weakened" } });
  });
});

test("a fix that was cut short stays open and off the branch, and the next fixer starts from it", async () => {
  const breaks = [write("cart.mjs", CART.replace("sum + price", "sum - price")), done()];
  const mends = write("cart.mjs", `// Adds.\n${CART}`);
  const first = await runPipeline(
    { ...SHOP, [pipelineFile("edit")]: "stages:\n  - { name: edit, role: implementer }" },
    { debug: findsCause, implementer: builder(breaks, thenEnds(mends, cancels)) },
    "run edit",
  );
  expect(first.record.stages.flatMap(({ findings }) => findings)).toMatchObject([{ status: "open" }]);
  expect(branchFile(first, "cart.mjs")).toContain("sum - price");

  const second = await first.next("resume", { implementer: ({ prompt }) => results(prompt) });
  expect([second.record.status, branchFile(second, "cart.mjs")]).toEqual(["success", `// Adds.\n${CART}`]);
});

describe("what cannot be committed goes back to the agent", () => {
  test("which mends a secret and an oversized file, and keeps the rest", async () => {
    const run = await runPipeline(README, {
      planner,
      implementer: [
        together(
          write("README.md", `${DATABASE}\n`),
          shell(`truncate -s ${LIMITS.commitBytes + 1} dump.bin`),
          write("a.txt", "a"),
        ),
        done(),
        together(shell("rm dump.bin"), done()),
        together(GREETS, done()),
      ],
    });
    const refusals = seen
      .calls("implementer")
      .at(-1)
      .allResults.filter(({ isError }) => isError);
    expect(refusals.map(({ text }) => text)).toEqual([
      expect.stringContaining("dump.bin"),
      expect.stringContaining("README.md:1"),
    ]);
    expect([run.record.status, run.record.files.map(({ path }) => path)]).toEqual(["success", ["README.md", "a.txt"]]);
  });

  test("and if it does not mend it, the run names the cause and keeps the other edits", async () => {
    const first = await runPipeline(README, {
      planner,
      implementer: thenEnds(together(GREETS, write("db.txt", DATABASE)), done()),
    });
    expect(first.record).toMatchObject({ status: "failed", reason: { code: "secret-in-commit" } });
    const second = await first.next("resume", { implementer: done() });
    expect(second.record.files.map(({ path }) => path)).toEqual(["README.md"]);
  });
});

test("an agent that keeps working cannot ask the reviewer again and again to switch a test off", async () => {
  const skips = shell(`sed -i 's/^test(/test.skip(/' test/cart.test.mjs`);
  const pleads = submit({ summary: "Done.", test_change_reason: "It is slow." });
  const run = await runPipeline(SHOP, {
    planner,
    implementer: ({ turn }) => (turn < 5 ? together(turn === 0 ? skips : shell(`echo ${turn}`), pleads) : pleads),
    reviewer: () => submit({ upheld: seen.calls("reviewer").length > 3, reason: "If you insist." }),
  });
  expect([run.record.reason.code, seen.calls("reviewer").length]).toEqual(["checks-weakened", 3]);
});

test("an agent hears at once of each write that the commit will not hold, and logs are not committed", async () => {
  const run = await runPipeline(
    { ...README, ".gitignore": "lib/\n", ".gitattributes": "*.psd filter=lfs\n" },
    {
      planner,
      implementer: [
        together(
          write("src/lib/tax.js", "1"),
          shell("echo 1 > src/lib/rate.js"),
          write(".github/workflows/ci.yml", "on: push"),
          shell("echo 1 > logo.psd"),
          shell("nohup echo serving > server.log & echo started > out.txt 2>&1; wait"),
          GREETS,
          call("read", { path: "README.md" }),
        ),
        together(
          shell("rm -r .github logo.psd"),
          shell("mkdir -p node_modules/m; echo 1 > node_modules/m/a.js"),
          call("shell", { command: "echo 2 > b.js", cwd: "node_modules/m" }),
          shell("cat node_modules/m/*"),
        ),
        done(),
      ],
    },
  );
  expect(seen.calls("implementer")[1].results.map(({ text }) => /Warning: .*/.exec(text)?.[0])).toEqual([
    expect.stringContaining("git ignores src/lib/tax.js "),
    expect.stringContaining("git ignores src/lib/rate.js "),
    expect.stringContaining(".github/workflows/ci.yml, which is protected"),
    expect.stringContaining("LFS tracks logo.psd"),
    expect.stringContaining("out.txt, server.log looks like a command's log"),
    undefined,
    undefined,
  ]);
  expect(seen.calls("implementer")[2].results.map(({ text }) => /git ignores (.*?) \(/.exec(text)?.[1])).toEqual([
    undefined,
    "node_modules/m/a.js",
    "node_modules/m/b.js",
    undefined,
  ]);
  expect(run.record).toMatchObject({ status: "success", files: [{ path: "README.md" }], withheld: [] });
});

describe("when the repository refuses a push", () => {
  const WORKFLOW = ".github/workflows/ci.yml";
  const whileBuilding = (action) => async (request) => {
    if (request.turn === 0) await action();
    return [GREETS, done()];
  };

  test("because the base changed a workflow file, the base is merged in and the result is checked", async () => {
    const implementer = whileBuilding(() => repo.push("main", { [WORKFLOW]: "on: pull_request\n" }));
    const run = await runPipeline({ ...SHOP, ...README, [WORKFLOW]: "on: push\n" }, { planner, implementer });
    const { git, files, stages } = run.record;
    expect([run.record.status, branchFile(run, WORKFLOW)]).toEqual(["success", "on: pull_request\n"]);
    expect([files.map(({ path }) => path), git.base]).toEqual([["README.md"], repo.head("main")]);
    expect(stages.find(({ name }) => name === "implement").commit).toBe(repo.head(git.branch));
  });

  test("and that merge conflicts, the run says what GitHub wants, and the work is kept", async () => {
    const implementer = whileBuilding(() =>
      repo.push("main", { [WORKFLOW]: "on: pull_request\n", "README.md": "Theirs\n" }),
    );
    const { record } = await runPipeline({ ...README, [WORKFLOW]: "on: push\n" }, { planner, implementer });
    expect(record).toMatchObject({
      status: "partial",
      reason: { remedy: expect.stringContaining("workflow files have changed") },
    });
    expect(repo.state.git.isAncestor(record.git.head, record.git.rescue)).toBe(true);
  });

  test("to a person's branch, the work goes to a side branch, also beside a branch named orchestrate", async () => {
    repo = s.repository();
    await repo.push("orchestrate", { "other.txt": "" });
    await repo.openPull({ branch: "topic", files: { "list.txt": "one\n" } });
    s.model.script({ planner, implementer: whileBuilding(() => repo.push("topic", { "README.md": "Theirs\n" })) });
    await orchestrate(s, repo, "fix the greeting");
    const [{ git, reason }] = s.records(repo);
    expect([reason.code, git.rescue]).toEqual(["push-conflict", expect.stringMatching(/^orchestrate-saved-/)]);
    expect(repo.file(git.rescue, "README.md")).toContain("Welcome");
  });

  test("of any kind, the commit is saved with the run and is not paid for again", async () => {
    const hook = (content) => writeFiles(repo.state.git.dir, { "hooks/pre-receive": content });
    const implementer = whileBuilding(() =>
      hook({ executable: "#!/bin/sh\necho Push cannot contain secrets\nexit 1\n" }),
    );
    const first = await runPipeline(README, { planner, implementer });
    expect(first.record.reason.remedy).toContain("push protection");
    hook(null);
    const second = await first.next("resume");
    expect([second.record.status, branchFile(second, "README.md")]).toEqual(["success", "# Shop\n\nWelcome.\n"]);
    expect([seen.calls("implementer").length, second.record.git.pack]).toEqual([2, undefined]);
  });
});

describe("when the git host is down", () => {
  const withPatience = (seconds) =>
    usePipeline({ gitOverHttp: true, env: { ORCHESTRATE_MODEL_PATIENCE_SECONDS: seconds } });
  /** Three failures in a row take 3.5 s of waiting. */
  const outage = ({ hub }) => ({
    planner,
    implementer({ turn }) {
      if (turn === 0) hub.fail({ route: "git/refs", times: 3 });
      return [GREETS, done()];
    },
  });

  describe("for less than the operator's patience", () => {
    const { s, runPipeline } = withPatience("600");
    test("the run waits", async () => {
      expect((await runPipeline(README, outage(s))).record.status).toBe("success");
    });
  });

  describe("for longer", () => {
    const { s, seen, runPipeline } = withPatience("0.4");
    test("the run stops, and resume delivers the work without paying for it again", async () => {
      const first = await runPipeline(README, outage(s));
      expect(first.record.reason.code).toBe("remote-unreachable");
      const { record, repo } = await first.next("resume");
      expect([record.status, seen.calls("implementer").length]).toEqual(["success", 2]);
      expect(repo.file(record.git.branch, "README.md")).toContain("Welcome");
    });
  });
});
