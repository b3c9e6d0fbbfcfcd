import type { Finding } from "../../src/core/finding.ts";
import { newRunRecord, type RunRecord } from "../../src/core/run-record.ts";
import { type AgentRun, newStageRecord, type StageRecord } from "../../src/core/stage-record.ts";
import type { RunView } from "../../src/report/view.ts";

/** A commit id that starts with the digit, seven times. */
export const sha = (digit: number | string): string => String(digit).repeat(40);

export function record(overrides: Partial<RunRecord> = {}): RunRecord {
  const fresh = newRunRecord({
    id: "run-1",
    pipeline: "feature",
    mayCommit: true,
    task: { title: "Discount codes", text: "Let customers enter a discount code.", requester: { name: "maintainer" } },
    git: { defaultBranch: "main", baseBranch: "main", branch: "orchestrate/7-discount-codes" },
  });
  return { ...fresh, createdAt: "2026-01-05T10:00:00.000Z", ...overrides };
}

export function stage(name: string, kind: string, overrides: Partial<StageRecord> = {}): StageRecord {
  return { ...newStageRecord(name, kind, [], 3), status: "passed", ...overrides };
}

export function finding(overrides: Partial<Finding> = {}): Finding {
  return {
    id: "F001",
    key: `key-${overrides.id ?? "F001"}`,
    source: "model",
    severity: "major",
    title: "A discount can make the total negative",
    problem: "`total()` subtracts a fixed discount without a floor, so a cart of 5 with a code worth 10 costs -5.",
    evidence: "return subtotal - discount.amount;",
    fix: "Clamp the total at zero.",
    location: { file: "src/cart.ts", line: 12 },
    fixAgent: "fixer",
    status: "open",
    attempts: [],
    ...overrides,
  };
}

export function agent(label: string, costUsd: number, overrides: Partial<AgentRun> = {}): AgentRun {
  const tokens = { inputTokens: 4000, cacheReadTokens: 80_000, cacheWriteTokens: 16_000, outputTokens: 2500 };
  return {
    label,
    model: "claude-sonnet-5-5",
    status: "answered",
    usage: { calls: 6, ...tokens, costUsd },
    ...overrides,
  };
}

export function githubView(overrides: Partial<RunView> = {}): RunView {
  const home = "https://github.test/acme/shop";
  return {
    commands: "github",
    issueNumber: 7,
    requester: "maintainer",
    links: {
      commit: (id) => `${home}/commit/${id}`,
      file: (id, path, line) =>
        `${home}/blob/${id}/${Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/")}${line ? `#L${line}` : ""}`,
      picture: (hash) => `${home}/blob/${sha("f")}/${hash}.png?raw=true`,
      runPage: "https://orchestrate.test/runs/run-1?signature=abc",
    },
    ...overrides,
  };
}

const CRITERIA = ["A valid code lowers the total", "An unknown code shows an error"] as const;

function uiReview(): StageRecord {
  const shots = (name: string) =>
    Object.entries({ phone: 375, desktop: 1280 }).map(([label, width]) => ({
      route: "/cart",
      label,
      width,
      before: `base-${label}`,
      after: `${name}-${label}`,
      changed: `${name}-marked-${label}`,
    }));
  const overflow = finding({
    source: "measurement",
    rule: "viewport-overflow",
    title: "The code field runs off the screen",
    problem: "The form is 64 px wider than the viewport.",
    evidence: "right edge at 439 px, viewport 375 px",
    fix: "Let the field shrink.",
    location: { route: "/cart", selector: "form.discount", widths: [320, 438] },
    status: "fixed",
    attempts: [{ round: 1, agent: "frontend", outcome: "fixed", note: "Removed the fixed width.", commit: sha(3) }],
    picture: "overflow",
    pictureAfter: "overflow-fixed",
  });
  return stage("ui-review", "ui-review", {
    commit: sha(5),
    judgedCommit: sha(3),
    summary: "The form matches the rest of the cart.",
    findings: [overflow],
    rounds: [{ number: 1, findings: ["F001"], commit: sha(3) }],
    checks: [
      { afterRound: 0, commit: sha(2), summary: "The form overflows on phones.", open: ["F001"] },
      { afterRound: 1, commit: sha(3), summary: "It fits now.", open: [] },
    ],
    screenshots: [
      { afterRound: 0, commit: sha(2), shots: shots("first") },
      { afterRound: 1, commit: sha(3), shots: shots("second") },
    ],
    agents: [agent("ui-review", 0.21)],
  });
}

function qa(): StageRecord {
  const criteria = CRITERIA.map((criterion, index): StageRecord["criteria"][number] => ({
    criterion,
    status: "passed",
    note: index ? "The message appears under the field." : "The total went from 40 to 30.",
    steps: [
      { action: "open", path: "/cart" },
      { action: "type", target: 'role=textbox[name="Code"]', text: index ? "NOPE" : "TEN" },
      { action: "expect", that: "visible", target: index ? "text=Unknown code" : "text=30.00" },
    ],
    picture: `criterion-${index}`,
    commit: sha(5),
  }));
  return stage("qa", "qa", { commit: sha(5), judgedCommit: sha(4), criteria, agents: [agent("qa", 0.3)] });
}

function swarm(): StageRecord {
  const proved = finding({
    id: "F002",
    status: "fixed",
    before: "  return subtotal - discount.amount;",
    after: "  return Math.max(0, subtotal - discount.amount);",
    attempts: [{ round: 1, agent: "fixer", outcome: "fixed", note: "Clamped the total.", commit: sha(5) }],
    debate: {
      label: "proved",
      scanners: ["scanner-1"],
      arguments: [
        { round: 1, side: "prosecutor", position: "real", argument: "Nothing bounds the amount." },
        { round: 1, side: "defender", position: "real", argument: "I found no guard either." },
      ],
      ruling: "The reproduction shows a negative total.",
      reproduction: {
        files: [{ path: "test/floor.test.ts", content: "expect(total(cart, code)).toBe(0);" }],
        command: "npm test -- floor",
        status: "proved",
        reason: "",
        outputBefore: "Expected: 0\nReceived: -5",
        outputAfter: "1 passed",
        passesAfter: true,
        kept: true,
      },
    },
  });
  const citation = { file: "src/codes.ts", line: 8, quote: 'db.get("select * from codes where code = ?", code)' };
  const dismissed = finding({
    id: "F003",
    title: "The code reaches SQL unescaped",
    problem: "The code comes straight from the request.",
    evidence: "findCode(request.body.code)",
    location: { file: "src/api.ts", line: 31 },
    status: "dismissed",
    debate: {
      label: "dismissed",
      scanners: ["scanner-2"],
      arguments: [{ round: 1, side: "defender", position: "not-real", argument: "It is a bound parameter.", citation }],
      ruling: "The query binds its parameter.",
    },
  });
  const scopes = ["correctness", "security"].map((lens, index) => ({
    scanner: `scanner-${index + 1}`,
    lens,
    focus: "",
    files: ["src/cart.ts", "src/api.ts"],
    hard: false,
    status: "answered" as const,
    found: 1,
  }));
  return stage("swarm", "swarm", {
    commit: sha(5),
    findings: [proved, dismissed],
    rounds: [{ number: 1, findings: ["F002"], commit: sha(5) }],
    checks: [{ afterRound: 1, commit: sha(5), summary: "The fix holds.", open: [] }],
    agents: [agent("scanner-1", 0.2), agent("team-lead", 0.4)],
    swarm: {
      phase: "ruled",
      commit: sha(4),
      scopes,
      generatedFiles: ["package-lock.json"],
      unreadFiles: [],
      unfounded: 1,
      merged: 0,
      debateRounds: 1,
      consensusMethod: "agreement",
    },
  });
}

/** A feature with one layout fault and one bug, both fixed. */
export function successfulRun(): RunRecord {
  const suite = (commit: string, passed: number): StageRecord["commands"][number] => ({
    purpose: "test",
    command: "npm test",
    commit,
    outcome: "passed",
    counts: { passed, failed: 0, skipped: 0 },
    output: `Tests: ${passed} passed`,
    durationMs: 4200,
  });
  const stages = [
    stage("plan", "plan", { agents: [agent("planner", 0.35, { transcript: "planner-transcript" })] }),
    stage("backend", "agent", { commit: sha(1), summary: "Added `POST /api/codes`.", agents: [agent("backend", 0.6)] }),
    stage("frontend", "agent", { commit: sha(2), agents: [agent("frontend", 0.55)] }),
    uiReview(),
    stage("tests", "tests", { commit: sha(4), commands: [suite(sha(4), 11)], agents: [agent("test", 0.4)] }),
    qa(),
    swarm(),
    stage("final-gate", "final-gate", { commit: sha(5), commands: [suite(sha(5), 12)] }),
  ];
  const minute = (count: number) => `2026-01-05T10:0${count}:00.000Z`;
  for (const [index, it] of stages.entries()) {
    it.dependsOn = stages.slice(Math.max(0, index - 1), index).map(({ name }) => name);
    Object.assign(it, { startedAt: minute(index), endedAt: minute(index + 1) });
  }
  const run = record({
    status: "success",
    startedAt: minute(0),
    endedAt: minute(8),
    costUsd: 3.01,
    budgetUsd: 10,
    stages,
  });
  Object.assign(run.git, { base: sha(0), start: sha(0), head: sha(5), pushed: sha(5) });
  run.plan = {
    title: "Add discount codes to the cart",
    summary: "Customers can enter a code in the cart. The server checks it and returns the new total.",
    kind: "feature",
    size: "normal",
    criteria: [...CRITERIA],
    backend: "Add `POST /api/codes` and a `codes` table.",
    frontend: "Add a form under the cart's total.",
    routes: ["/cart"],
    mendsSetup: false,
    testChanges: [],
  };
  run.commits = [
    { sha: sha(1), subject: "Add the discount endpoint", stage: "backend" },
    { sha: sha(2), subject: "Add the discount form", stage: "frontend" },
    { sha: sha(3), subject: "Let the code field shrink", stage: "ui-review", round: 1 },
    { sha: sha(4), subject: "Test discount codes", stage: "tests" },
    { sha: sha(5), subject: "Clamp the total at zero", stage: "swarm", round: 1 },
  ];
  run.files = [
    { path: "src/cart.ts", status: "modified", additions: 24, deletions: 3 },
    { path: "src/codes.ts", status: "added", additions: 40, deletions: 0 },
  ];
  return run;
}

/** The same feature, with the bug still open after three rounds. */
export function partialRun(): RunRecord {
  const run = successfulRun();
  const [review, gate] = run.stages.slice(-2) as [StageRecord, StageRecord];
  const bug = review.findings[0] as Finding;
  const notes = ["Clamped the discount.", "Clamped the subtotal.", "Rounded before subtracting."];
  bug.status = "open";
  bug.attempts = notes.map((note, index) => ({
    round: index + 1,
    agent: "fixer",
    outcome: "fixed",
    note,
    commit: sha(5 + index),
  }));
  Object.assign(bug.debate?.reproduction ?? {}, { passesAfter: false, kept: false, outputAfter: "Received: -5" });
  review.rounds = bug.attempts.map(({ round, commit }) => ({ number: round, findings: [bug.id], commit }));
  review.checks = review.rounds.map(({ number }) => ({
    afterRound: number,
    commit: sha(4 + number),
    summary: "",
    open: [bug.id],
  }));
  Object.assign(review, { status: "partial", commit: sha(7) });
  Object.assign(gate, { status: "blocked", commands: [], commit: undefined, startedAt: undefined, endedAt: undefined });
  Object.assign(run.git, { head: sha(7), pushed: sha(7) });
  run.status = "partial";
  return run;
}

/** The successful run as it is recorded with comparisons against the base, mutants and facts about the diff. */
export function provedRun(): RunRecord {
  const run = successfulRun();
  const [, , , , tests, qa] = run.stages;
  const onBase = (outcome, note = "") => ({ commit: sha(0), outcome, note });
  const stays = "The total without a code stays as it is";
  const test = (name, outcome, caught, criteria = []) => ({
    name,
    added: true,
    criteria,
    onHead: "passed" as const,
    onBase: onBase(outcome),
    caught,
  });
  run.comparesWithBase = true;
  Object.assign(run.plan, { criteria: [...CRITERIA, stays], stays: [stays] });
  for (const [index, walk] of qa.criteria.entries()) {
    walk.onBase = onBase("fails", 'Step 2 of 3: nothing matches role=textbox[name="Code"].');
    walk.film = `film-${index}`;
  }
  tests.tests = {
    commit: sha(5),
    tests: [
      test("takes the discount off", "fails", 2),
      test("looks a code up", "cannot-load", 1),
      test("adds up the items", "passes", 1, [stays]),
      test("exports a cart", "passes", 0),
    ],
    mutants: [true, true, true, false].map((caught, index) => ({
      file: "src/cart.ts",
      line: 11 + index,
      original: "amount > 0",
      replacement: "amount >= 0",
      caught,
    })),
    uncovered: [{ file: "src/codes.ts", lines: [31, 32, 33, 38] }],
  };
  run.files.push({ path: "db/migrations/002-codes.sql", status: "added", additions: 5, deletions: 0 });
  run.change = {
    commit: sha(5),
    patches: "patches",
    dependencies: [{ file: "package.json", name: "better-sqlite3", installScript: "`node-gyp rebuild`" }],
    scripts: [],
  };
  return run;
}

/** That run in each of the states in which a reviewer meets it. */
export function runsInEachState(): Record<string, RunRecord> {
  const stoppedAt = (index: number, status, ofStage: Partial<StageRecord>): RunRecord => {
    const run = provedRun();
    const later = status === "failed" ? "blocked" : "pending";
    run.stages = run.stages.map((it, at) =>
      at < index
        ? it
        : stage(it.name, it.kind, { dependsOn: it.dependsOn, status: later, ...(at === index && ofStage) }),
    );
    const head = index > 1 ? run.stages[index - 1].commit : undefined;
    Object.assign(run.git, { head, pushed: head });
    const ended = status === "running" ? { endedAt: undefined } : { reason: ofStage.reason };
    return { ...run, status, ...ended, change: undefined, ...(!head && { commits: [], files: [] }) };
  };
  const reason = {
    code: "app-exited",
    message: "The app exited before it answered.",
    remedy: "Set `commands.dev` in .github/orchestrate.yml.",
    log: "Error: listen EADDRINUSE",
  };
  const partial = { ...provedRun(), status: "partial" as const };
  const qa = partial.stages[5];
  qa.criteria[1].onBase.outcome = "passes";
  Object.assign(qa, { status: "partial", reason: { code: "criteria-unproved", message: "C2 is unproved." } });
  partial.reason = qa.reason;
  partial.stages[1].summary = "Added `POST /api/codes`. I could not test it against PostgreSQL.";
  return {
    running: stoppedAt(5, "running", { status: "running", activity: "walking criterion 2" }),
    waiting: stoppedAt(1, "waiting", {}),
    success: provedRun(),
    partial,
    failed: stoppedAt(3, "failed", { status: "failed", reason }),
  };
}
