import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, jest, test } from "@jest/globals";
import { markerOf } from "../../src/github/marker.ts";
import { request } from "../support/commands.ts";
import type { Interceptor } from "../support/github/server.ts";
import { hang, shell } from "../support/model/index.ts";
import { DISCOUNT, openShop, SHOP } from "../support/projects/index.ts";
import { hostProcesses, uniqueSleep } from "../support/sandbox.ts";
import { startScenario } from "../support/scenario.ts";
import {
  answers,
  builder,
  builds,
  changesReadme,
  done,
  fixes,
  goesWell,
  passesReviews,
  plansGreeting,
  swarmFinding,
  testsDelivery,
  writeDelivery,
  writes,
} from "../support/scripts/index.ts";
import { shown, statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

// A test starts the server up to five times.
jest.setTimeout(900_000);

describe("a server that is killed", () => {
  const { s, seen } = useScenario();
  beforeEach(async () => {
    if (!s.server.running) await s.restart();
  });

  /** Kills the server while GitHub holds that request. One that has not yet taken effect never does. */
  function killAt(isTheMoment: (...call: Parameters<Interceptor>) => boolean): Promise<void> {
    return new Promise((resolve) => {
      const remove = s.hub.intercept(async (...call) => {
        if (!isTheMoment(...call)) return undefined;
        remove();
        await s.kill();
        resolve();
        // Git outlives the server, and would try again on a connection that was only cut.
        return { status: 502 };
      });
    });
  }

  async function restartAndKillAt(isTheMoment: Parameters<typeof killAt>[0]) {
    const killed = killAt(isTheMoment);
    await s.restart();
    await killed;
  }

  const conversations = (agent: string) => seen.calls(agent).filter(({ turn }) => turn === 0).length;
  const markers = (repo, number: number) => repo.botComments(number).map(({ body }) => markerOf(body));

  test("at each step from a commit to its pull request repeats only the work that it had not saved", async () => {
    s.model.script(changesReadme());
    const repo = s.repository();
    const isPush = (at: string) => (call, when) => call.route === "git/push" && when === at;
    await repo.openIssue();

    // The commit is on its side ref, and the record does not name it yet.
    const killed = killAt(isPush("after"));
    await repo.comment(1, "/orchestrate");
    await killed;
    // The record is saved, and the branch is about to move.
    let pushes = 0;
    await restartAndKillAt((...call) => isPush("before")(...call) && ++pushes === 2);
    expect(conversations("implementer")).toBe(2);
    expect(JSON.stringify(repo.refs())).not.toContain("refs/heads/orchestrate");
    // The branch has moved, and the record does not say so.
    await restartAndKillAt(isPush("after"));
    expect(JSON.stringify(repo.refs())).toContain("refs/heads/orchestrate");
    await restartAndKillAt(({ route }, when) => route === "pulls/create" && when === "after");
    await s.restart();
    await s.idle();

    const { verdict, subjects, status } = shown(repo);
    expect([verdict, subjects, repo.pulls.length]).toEqual([
      expect.stringMatching(/^Success/),
      ["Change the greeting"],
      1,
    ]);
    expect([conversations("planner"), conversations("implementer")]).toEqual([1, 2]);
    expect([markers(repo, 1).length, markers(repo, 2).length]).toEqual([1, 1]);
    expect(status).not.toContain("Someone pushed");
  });

  test("whenever it posts a result tries again after a pause, so that the result is not lost", async () => {
    s.model.script(answers());
    const repo = s.repository();
    await repo.openIssue();
    const remove = s.hub.intercept(async ({ method, path }, when) => {
      if (when !== "before" || method !== "POST" || !path.endsWith("/comments")) return undefined;
      await s.kill();
      return { status: 502 };
    });
    const isPutOff = () => seen.logged("Run handed back").length > 0;
    await repo.comment(1, "/orchestrate");
    while (!isPutOff()) {
      await s.until(() => isPutOff() || !s.server.running);
      if (!isPutOff()) await s.restart();
    }
    remove();
    expect([seen.logged("Run taken").at(-1).crashes, repo.botComments(1)]).toEqual([6, []]);

    await s.until(() => seen.endings().length > 0);
    expect(repo.botComments(1)).toHaveLength(1);
  });

  test("in a fix round keeps the count of rounds, and pays for the call that was lost", async () => {
    const mends = fixes("50 is free too.", writeDelivery());
    let isFirst = true;
    const hangsOnce = () => (isFirst ? hang() : mends);
    s.model.script({
      ...goesWell(),
      ...passesReviews(`node -e "process.exit(require('./delivery.js').delivery(50))"`, ["delivery.js"]),
      backend: builder(builds("Add the delivery charge", writeDelivery("total > 50")), hangsOnce),
      test: testsDelivery(50),
    });
    const repo = openShop(s, { app: false });
    await repo.openIssue();
    await repo.comment(1, "/orchestrate");
    await s.until(() => seen.calls("backend")[2]?.usage);
    isFirst = false;
    await s.restart();
    await s.idle();

    expect(seen.endings()).toEqual(["success"]);
    expect(seen.logged("Fix round").map(({ round }) => round)).toEqual([1, 2]);
    expect(["planner", "test"].map(conversations)).toEqual([1, 1]);
    expect(shown(repo).subjects).toHaveLength(3);
    expect(shown(repo).status).toMatch(/Interrupted calls cost a further \$\d/);
  });

  test("just after posting a review posts no second one, and does not pay for the swarm again", async () => {
    s.model.script(swarmFinding(DISCOUNT.charge));
    const repo = s.repository({ files: SHOP });
    await repo.openPull({ branch: "prices", files: DISCOUNT.faulty });
    const killed = killAt(({ route }, when) => route === "pulls/create-review" && when === "after");
    await repo.comment(1, "/orchestrate review");
    await killed;
    await s.restart();
    await s.idle();

    expect(seen.endings()).toEqual(["partial"]);
    expect(s.hub.writes.filter(({ route }) => route === "pulls/create-review")).toHaveLength(1);
    expect([repo.reviewComments(1).length, conversations("scanner")]).toEqual([1, 1]);
    expect(new Set(markers(repo, 1)).size).toBe(markers(repo, 1).length);
  });

  test("or told to stop leaves no command and no folder, and three stops are no reason to give a run up", async () => {
    const sleep = uniqueSleep();
    s.model.script({ planner: plansGreeting(), implementer: shell(sleep) });
    const repo = s.repository();
    await repo.openIssue();
    await repo.comment(1, "/orchestrate");
    for (const signal of ["SIGKILL", "SIGTERM", "SIGTERM", "SIGTERM"] as const) {
      await s.until(() => hostProcesses(sleep).length > 0);
      await s.kill(signal);
      await s.until(() => hostProcesses(sleep).length + hostProcesses(s.dataDir).length === 0);
      if (signal === "SIGTERM") expect(readdirSync(join(s.dataDir, "work"))).toEqual([]);
      await s.restart();
    }
    await s.until(() => hostProcesses(sleep).length > 0);
    await repo.comment(1, "/orchestrate cancel");
    await s.idle();

    expect(seen.logged("Run taken").map(({ crashes }) => crashes)).toEqual([0, 1, 1, 1, 1]);
    expect([seen.endings(), hostProcesses(sleep)]).toEqual([["cancelled"], []]);
  });

  test("by SIGTERM hands its builder's edits to the next server", async () => {
    s.model.script({
      planner: plansGreeting(),
      implementer: ({ prompt }) =>
        prompt.includes("cut short") ? done() : [writes({ "README.md": "Welcome\n" }), hang()],
    });
    const repo = s.repository();
    await repo.openIssue();
    await repo.comment(1, "/orchestrate");
    await s.until(() => seen.calls("implementer")[1]);
    await s.kill("SIGTERM");
    await s.restart();
    await s.idle();

    expect([seen.endings(), repo.file(repo.pull().branch, "README.md")]).toEqual([["success"], "Welcome\n"]);
  });
});

test("a run that fills the disk says so, and the server goes on to the next", async () => {
  const smallDisk = 'd="$ORCHESTRATE_DATA_DIR/work"; mkdir -p "$d" && mount -t tmpfs -o size=4m none "$d" && exec "$@"';
  const through = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", smallDisk, "sh"];
  const s = await startScenario({ through, scripts: answers() });
  try {
    const large = s.repository({ files: { "data.txt": randomBytes(3e6).toString("hex") } });
    await request(s, large);
    const small = s.repository();
    await request(s, small);

    expect(statusOf(large, 1)).toMatch(/^### Failed[\s\S]*disk is full[\s\S]*free/i);
    expect(statusOf(small, 1)).toContain("It is fine as it is.");
  } finally {
    await s.close();
  }
});
