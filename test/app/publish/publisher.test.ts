import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "@jest/globals";
import { Stop } from "../../../src/core/fault.ts";
import { resumeRun } from "../../../src/core/resume.ts";
import { newStageRecord } from "../../../src/core/stage-record.ts";
import { GitHubApp } from "../../../src/github/app.ts";
import { isTransient } from "../../../src/github/fault.ts";
import { markerOf, withMarker, withoutMarker } from "../../../src/github/marker.ts";
import { type Publishing, publishing } from "../../support/github/publishing.ts";
import { type GitHubStandIn, startGitHub } from "../../support/github/stand-in.ts";
import { partialRun, record, stage, successfulRun } from "../../support/records.ts";

let hub: GitHubStandIn;
let at: Publishing;

const keys = (number) => at.repo.botComments(number).map(({ body }) => markerOf(body));
const status = (number = 1) => at.repo.botComments(number).find(({ body }) => markerOf(body) === "status:run-1");
const running = (activity) =>
  record({ status: "running", stages: [stage("plan", "plan", { status: "running", activity })] });
/** An ended run with one commit, and nothing to show but its status. */
const plain = (overrides = {}) =>
  at.push(record({ status: "success", stages: [stage("backend", "agent")], ...overrides }));

beforeAll(async () => {
  hub = await startGitHub();
});
afterAll(() => hub.close());
beforeEach(async () => {
  at = await publishing(hub, { users: { lead: "write", owner: "admin" }, teams: ["web"] });
});
afterEach(async () => {
  await at.close();
  expect([...hub.violations.splice(0), ...at.store.errors]).toEqual([]);
});

test("a whole run with three fix rounds is published in at most 40 writes", async () => {
  const final = successfulRun();
  const run = record({ plan: final.plan, reviewers: { configured: ["lead"], owners: [] } });
  const publisher = at.publisher();
  await publisher.flush(run);
  run.status = "running";
  run.stages = final.stages.map(({ name, kind, dependsOn }) => newStageRecord(name, kind, dependsOn, 3));
  await publisher.flush(run);
  for (const [index, ended] of final.stages.entries()) {
    const makesCommits = !["plan", "final-gate"].includes(ended.name);
    if (makesCommits) await at.push(run, `Work of ${ended.name}`);
    if (ended.name === "qa") ended.rounds = [{ number: 1, findings: [], commit: run.git.head }];
    run.stages[index] = ended;
    await publisher.flush(run);
    expect(at.repo.pulls.map(({ draft }) => draft)).toEqual(index === 0 ? [] : [true]);
  }
  await publisher.flush({ ...run, status: "success", endedAt: final.endedAt });

  const { repo } = at;
  // One more is the reaction to the command, which is not the publisher's.
  expect(hub.writes.length + 1).toBeLessThanOrEqual(40);
  expect(repo.pull()).toMatchObject({ draft: false, title: final.plan.title, requestedReviewers: ["lead"] });
  expect(repo.pull().body).toMatch(/^### Success[\s\S]*A valid code lowers the total \| \*\*passed[\s\S]*Closes #1/);
  expect([keys(1), keys(2), at.store.pulls]).toEqual([["status:run-1"], ["status:run-1", "ui-review", "swarm"], [2]]);
  expect(status().body).toContain(`${repo.url}/pull/2`);
  const everywhere = [repo.pull().body, status(1).body, status(2).body, repo.checkRuns.at(-1).summary];
  expect(everywhere.map((body) => body.includes("`npm test` passed"))).toEqual([true, false, false, false]);
  expect(everywhere.slice(1).map((body) => body.includes(`](${repo.url}/pull/2)`))).toEqual([true, true, true]);
  expect(status(1).body.split("\n\n")).toHaveLength(4);
  expect(status(2).body.split("\n")[0]).toBe(status().body.split("\n")[0]);
  expect(repo.checkRuns.map(({ conclusion }) => conclusion)).toEqual([...Array(5).fill("neutral"), "success"]);
  expect(repo.checkRuns.at(-1)).toMatchObject({ headSha: repo.pull().headSha, externalId: "run-1" });

  const [picture] = /http[^\s")]+\/blob\/[0-9a-f]{40}\/base-phone\.png\?raw=true/.exec(repo.botComments(2)[1].body);
  expect(await (await fetch(picture)).text()).toBe("picture base-phone");
  expect(repo.files(run.git.branch)).toEqual(["README.md", "work.txt"]);
  expect(Object.keys(repo.refs()).filter((ref) => ref.startsWith("refs/heads/"))).toHaveLength(2);
});

test("a criterion's film is pushed and linked as a GIF", async () => {
  const run = await at.push(successfulRun());
  run.stages.find(({ kind }) => kind === "qa").criteria[0].film = "walk";
  await at.publisher().flush(run);

  const [film] = /http[^\s")]+\/walk\.gif\?raw=true/.exec(at.repo.pull().body);
  expect(await (await fetch(film)).text()).toBe("picture walk");
});

describe("in the background", () => {
  test("a start and a stage's end go out at once, and progress waits for the interval", async () => {
    const publisher = at.publisher();
    publisher.update(running("reading"));
    await hub.until(() => status().body.includes("reading"));
    for (let file = 0; file < 20; file++) {
      publisher.update(running(`file ${file}`));
      await at.client.get();
    }
    publisher.update(
      record({
        status: "running",
        stages: [stage("plan", "plan"), stage("qa", "qa", { status: "running", activity: "clicking" })],
      }),
    );
    await hub.until(() => status().body.includes("clicking"));
    expect(hub.writes).toHaveLength(2);
  });

  test("the newest progress goes out when the interval is over, also after an outage", async () => {
    const publisher = at.publisher({ intervalMs: 10 });
    await publisher.flush(running("reading"));
    hub.fail({ route: "issues/update-comment", times: 5 });
    publisher.update(running("thinking"));
    await hub.until(() => status().body.includes("thinking"));
    expect(at.store.errors.splice(0)).toMatchObject([{ code: "github-unavailable" }]);
  });

  test("a push opens the draft without waiting for the interval", async () => {
    const publisher = at.publisher();
    const run = running("working");
    await publisher.flush(run);
    publisher.update(await at.push(run));
    await hub.until(() => status(2) && status().body.includes("/pull/2"));
    expect(at.repo.pull().draft).toBe(true);
  });

  test("a later push moves the check run, and leaves the comments to the stage's end", async () => {
    const publisher = at.publisher();
    const run = await at.push(running("working"));
    await publisher.flush(run);
    publisher.update(await at.push(run, "More work"));
    await hub.until(() => at.store.state.openCheck === run.git.pushed && at.repo.checkRuns.length === 2);
    await publisher.flush({ ...run, status: "success" });
    expect(at.repo.checkRuns.map(({ conclusion }) => conclusion)).toEqual(["neutral", "success"]);
    expect([status(1).edits, status(2).edits]).toEqual([1, 1]);
  });

  test("a shutdown does not wait for a rate limit to pass", async () => {
    const shutdown = new AbortController();
    const github = new GitHubApp({ ...hub.credentials, wait: undefined });
    hub.fail({ route: "issues/create-comment", kind: "rate-limit", retryAfter: 3000 });
    const flushed = at.publisher({ github, signal: shutdown.signal }).flush(running("working"));
    await hub.until(() => hub.writes[0]?.status);
    shutdown.abort();
    await expect(flushed).rejects.toMatchObject({ kind: "handed-back" });
  });
});

describe("after a crash", () => {
  test("a publisher with no state finds everything, and writes nothing", async () => {
    const run = await at.push(partialRun());
    await at.publisher().flush(run);
    const written = hub.writes.length;
    await at.publisher().flush(run);
    await at.publisher({ loadState: async () => "damaged" }).flush(run);
    expect(hub.writes.slice(written)).toEqual([]);
  });

  test("nothing is duplicated when the answer to every write is lost", async () => {
    const seen = new Set();
    const stop = hub.intercept((request, when) => {
      const id = request.path + JSON.stringify(request.body);
      return when === "after" && request.isWrite && !seen.has(id) && seen.add(id) ? { kind: "cut" } : undefined;
    });
    await at.publisher().flush(await at.push(partialRun()));
    stop();
    expect([at.repo.pulls.length, at.repo.checkRuns.length, keys(1).length, keys(2).length]).toEqual([1, 1, 1, 3]);
    expect(hub.writes.filter(({ route }) => route === "pulls/request-reviewers")).toHaveLength(1);
  });

  test.each([0, 2, 4])(
    "a worker that loses its lease after %i writes makes no more, and the next one finishes",
    async (allowed) => {
      const run = await plain();
      const lost = new Stop("handed-back", "The lease is lost");
      const guard = async () => {
        if (hub.writes.length >= allowed) throw lost;
      };
      await expect(at.publisher({ guard }).flush(run)).rejects.toBe(lost);
      expect(hub.writes).toHaveLength(allowed);
      await at.publisher().flush(run);
      expect(hub.writes).toHaveLength(5);
      expect(at.repo.pull().draft).toBe(false);
    },
  );

  test("pictures are not pushed without the lease", async () => {
    const guard = () => Promise.reject(new Stop("handed-back", "The lease is lost"));
    await expect(at.publisher({ guard }).flush({ ...successfulRun(), commits: [] })).rejects.toThrow("lease");
    expect(Object.keys(at.repo.refs())).toEqual(["refs/heads/main"]);
  });
});

test("only our own comment is edited, and a deleted one is posted again", async () => {
  const copy = await at.repo.comment(1, withMarker("Mine", "status:run-1"), { by: "outsider" });
  const publisher = at.publisher();
  await publisher.flush(running("reading"));
  await at.repo.deleteComment(status().id);
  await publisher.flush();
  expect([keys(1), copy.edits]).toEqual([["status:run-1"], 0]);
});

test("a secret is hidden, though escaping would change it", async () => {
  await at
    .publisher()
    .flush(record({ status: "failed", reason: { code: "x", message: "Login s3cret_*value failed" } }));
  expect(status().body).toContain("redacted");
  expect(status().body).not.toContain("s3cret");
});

describe("the pull request", () => {
  test("is not opened without commits", async () => {
    await at.publisher().flush({ ...(await plain()), commits: [], status: "unchanged" });
    expect([at.repo.pulls, at.repo.checkRuns, keys(1)]).toEqual([[], [], ["status:run-1"]]);
  });

  test("is a normal one where drafts are refused", async () => {
    await at.close();
    at = await publishing(hub, { drafts: false });
    await at.publisher().flush(await plain({ status: "running" }));
    expect(at.repo.pulls).toMatchObject([{ draft: false }]);
  });

  test("is not opened again after a person closed it", async () => {
    const run = await plain({ status: "running" });
    await at.publisher().flush(run);
    await at.repo.close(2);
    await at.publisher({ loadState: async () => undefined }).flush({ ...run, status: "cancelled" });
    expect(at.repo.pulls).toHaveLength(1);
    expect(at.repo.checkRuns).toMatchObject([{ conclusion: "cancelled" }]);
  });

  test("of a person keeps its title, text and draft state", async () => {
    const run = await plain();
    await at.repo.openPull({ branch: run.git.branch, title: "Mine", body: "My words", draft: true });
    await at.publisher({ thread: 2, pullNumber: 2 }).flush(run);
    expect(at.repo.pulls).toMatchObject([{ title: "Mine", body: "My words", draft: true }]);
    expect([keys(1), keys(2)]).toEqual([[], ["status:run-1"]]);
  });

  test("keeps a description that a person edited", async () => {
    const run = await plain({ status: "running" });
    await at.publisher().flush(run);
    const body = `Read this first.\r\n${at.repo.pull().body}`;
    await at.repo.editIssue(2, { body });
    await at.publisher().flush({ ...run, status: "success", plan: successfulRun().plan });
    expect(at.repo.pull()).toMatchObject({ body, draft: false });
    expect(status(2).body).toContain("| A valid code lowers the total | **not checked** |");
    expect(status(1).body).toContain(`#issuecomment-${status(2).id})`);
  });

  test("keeps a person's tick in its template, and still gets the verdict", async () => {
    const run = await plain({ status: "running", pullRequestTemplate: "## Checklist\n- [ ] Signed\n- [ ] Read" });
    await at.publisher().flush(run);
    await at.repo.editIssue(2, { body: at.repo.pull().body.replace("[ ] Read", "[x] Read").replaceAll("\n", "\r\n") });
    await at.publisher().flush({ ...run, status: "partial" });
    await at.publisher().flush({ ...run, status: "success" });
    expect(at.repo.pull().body).toMatch(/^### Success[\s\S]*- \[ \] Signed\n- \[x\] Read/);
  });

  test("loses its verdict while a resumed run goes on", async () => {
    const ended = await plain({ status: "partial" });
    await at.publisher().flush(ended);
    await at.publisher().flush({ ...resumeRun(ended, {}), status: "running" });
    expect(at.repo.pull().body).not.toContain("Partial");
  });

  test("leaves an answer on the issue where the question was asked", async () => {
    await at.publisher().flush(await plain());
    const question = record({ id: "run-2", status: "unchanged", answer: "It rounds down." });
    await at.publisher({ pullNumber: 2, loadState: async () => undefined }).flush(question);
    expect(at.repo.botComments(1).at(-1).body).toContain("It rounds down.");
  });

  test("keeps its description under the newer verdict and stays a draft through a small follow-up, and a question leaves its check", async () => {
    await at.publisher().flush(await plain({ status: "partial" }));
    const { body } = at.repo.pull();
    const later = () => at.publisher({ thread: 2, pullNumber: 2, loadState: async () => undefined });
    const followUp = await plain({ id: "run-2", plan: { ...successfulRun().plan, size: "trivial" } });
    await later().flush(followUp);
    await later().flush(
      record({ id: "run-3", status: "unchanged", git: followUp.git, stages: [stage("plan", "plan")] }),
    );
    expect(at.repo.pulls).toMatchObject([{ draft: true }]);
    const [notice, ...rest] = withoutMarker(at.repo.pull().body).split("\n\n");
    expect(notice).toMatch(/A later run has the newest verdict: \[Success.*#issuecomment-\d+\)/);
    expect(rest.join("\n\n")).toBe(withoutMarker(body));
    expect(at.repo.checkRuns.map(({ externalId }) => externalId)).toEqual(["run-1", "run-2"]);
  });

  test("that cannot be opened is explained under the verdict, until it can", async () => {
    const run = await plain();
    const publisher = at.publisher();
    hub.fail({ route: "pulls/create", times: 5 });
    expect(await publisher.flush(run).catch(isTransient)).toBe(true);
    expect(status().body).toMatch(/^### .*\n\n> \[!WARNING\]\n> Orchestrate could not open the pull request\. POST/);
    await publisher.flush(run);
    expect(status().body).not.toContain("WARNING");
  });
});

describe("a hand-off", () => {
  test.each([
    ["the configured reviewers", ["lead", "acme/web"], ["owner"], ["lead"]],
    ["else the code owners", [], ["owner"], ["owner"]],
    ["else whoever asked", [], [], ["maintainer"]],
  ])("asks %s", async (_name, configured, owners, requestedReviewers) => {
    await at.publisher().flush(await plain({ status: "partial", reviewers: { configured, owners } }));
    expect(at.repo.pull()).toMatchObject({ draft: true, requestedReviewers });
    expect(at.repo.checkRuns).toMatchObject([
      { conclusion: "action_required", actions: [{ label: "Resume" }, { label: "Re-run" }] },
    ]);
  });

  test("mentions, on the pull request only, those whom GitHub will not ask", async () => {
    const reviewers = { configured: ["outsider", "lead", "acme/unknown"], owners: [] };
    await at.publisher().flush(await plain({ status: "partial", reviewers }));
    expect(at.repo.pull().requestedReviewers).toEqual(["lead"]);
    expect(status(2).body).toContain("@outsider, @acme/unknown");
    expect(status(1).body).not.toContain("@outsider");
  });

  test("that is resumed on the pull request updates both comments, and gets a new check", async () => {
    const ended = await plain({ status: "partial" });
    await at.publisher().flush(ended);
    const partial = status().body.split("\n")[0];
    const publisher = at.publisher({ thread: 2, pullNumber: 2 });
    const resumed = resumeRun(ended, {});
    await publisher.flush({ ...resumed, status: "running" });
    expect(at.repo.checkRuns.map((check) => check.status)).toEqual(["completed", "in_progress"]);
    await publisher.flush({ ...resumed, status: "success" });
    expect([keys(1).length, keys(2).length, at.repo.pull().draft]).toEqual([1, 1, false]);
    expect(status(1).body.split("\n")[0]).not.toBe(partial);
    expect(status(1).body.split("\n")[0]).toBe(status(2).body.split("\n")[0]);
    expect(at.repo.checkRuns.at(-1).conclusion).toBe("success");
  });
});
