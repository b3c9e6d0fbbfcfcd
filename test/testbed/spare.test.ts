import { expect, test } from "@jest/globals";
import { Spare } from "../../src/testbed/spare.ts";

function deferred() {
  let resolve: (value?: unknown) => void;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

/** A head whose commit a test can set, and a spare that lists where it is moved. */
function open({ installFault = undefined, allowed = true } = {}) {
  const state = { commit: "one", leased: false, moves: [] };
  const results = new Map();
  const head = {
    commit: () => state.commit,
    apps: { isLeased: () => state.leased },
    once(name, work) {
      const key = `${state.commit} ${name}`;
      if (!results.has(key)) results.set(key, work());
      return results.get(key);
    },
  };
  const testbed = { installer: { install: async () => installFault } };
  const moveTo = async (commit) => state.moves.push(commit);
  const checkOut = (commit) =>
    moveTo(commit).then(() => ({ testbed, workspace: { head: () => state.moves.at(-1), moveTo } }));
  const spare = new Spare(head, allowed ? checkOut : undefined);
  const run = (job) => new Promise((resolve) => spare.start((given) => job(given).then(resolve)));
  return { state, head, testbed, spare, run };
}

test("a check takes what the spare did, and does for itself what failed or was not begun", async () => {
  const { spare, run } = open();
  const done = [];
  const work = (name) => async () => done.push(name) && `result of ${name}`;
  expect(await spare.take("late")).toBeUndefined();

  await run(async ({ offer }) => {
    await offer("broken", () => Promise.reject(new Error("The browser ended.")));
    await offer("late", work("late"));
    await offer("early", work("early"));
  });

  expect(done).toEqual(["early"]);
  expect(await Promise.all(["broken", "late", "early"].map((name) => spare.take(name)))).toEqual([
    undefined,
    undefined,
    "result of early",
  ]);
});

test("no result passes from one commit to the next, and the spare follows the head between jobs", async () => {
  const { state, spare, run } = open();
  await run(async ({ offer, isWanted }) => {
    await offer("before", async () => "of one");
    state.commit = "two";
    await offer("after", async () => "of one");
    expect(isWanted()).toBe(false);
  });
  await run(({ offer }) => offer("next", async () => "of two"));

  expect(state.moves).toEqual(["one", "two"]);
  expect(await Promise.all(["before", "after", "next"].map((name) => spare.take(name)))).toEqual([
    undefined,
    undefined,
    "of two",
  ]);
});

test("a reader gets the spare only while the head is in use, and only if it installs and may be had", async () => {
  const free = open();
  expect(await free.spare.orHead()).toBe(free.head);
  expect(free.state.moves).toEqual([]);
  free.state.leased = true;
  expect(await free.spare.orHead()).toBe(free.testbed);

  for (const { state, spare, head } of [open({ installFault: new Error("npm failed") }), open({ allowed: false })]) {
    state.leased = true;
    expect(await spare.orHead()).toBe(head);
  }
});

test("a lent head shares a job with the spare, finishes the piece in hand when it is wanted back, and begins no other", async () => {
  const { head, testbed, spare } = open();
  const [blocked, piece, lent] = [deferred(), deferred(), deferred()];
  const done = [];
  spare.start(() => blocked.promise);
  const ended = new Promise((resolve) =>
    spare.startOnEither(async ({ testbed: on, offer }) => {
      for (const name of ["first", "second"])
        await offer(name, async () => (await piece.promise) && done.push([name, on === head ? "head" : "spare"]));
      if (on === testbed) resolve();
    }),
  );

  const back = spare.lendHead(lent.promise).then((answer) => done.push(answer));
  lent.resolve("ruling");
  await lent.promise;
  piece.resolve(true);
  await back;
  blocked.resolve();
  await ended;

  expect(done).toEqual([["first", "head"], "ruling", ["second", "spare"]]);
});

test("a head is lent to no job of an earlier commit, nor where work may not overlap", async () => {
  const [moved, alone] = [open(), open({ allowed: false })];
  const ranOn = [];
  for (const { spare } of [moved, alone]) spare.startOnEither(async ({ testbed }) => ranOn.push(testbed));
  moved.state.commit = "two";

  for (const { spare } of [moved, alone]) expect(await spare.lendHead(Promise.resolve("ruling"))).toBe("ruling");
  expect(ranOn).toEqual([]);
});
