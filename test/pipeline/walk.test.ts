import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { createRedactor } from "../../src/core/redact.ts";
import { statesOf } from "../../src/pipeline/stages/qa/states.ts";
import { Walk } from "../../src/pipeline/stages/qa/walk.ts";

const PNG = await sharp({ create: { width: 80, height: 50, channels: 3, background: "#fff" } })
  .png()
  .toBuffer();
const OPEN = { action: "open", path: "/" };
const click = (target: string) => ({ action: "click", target });
const sees = (target: string) => ({ action: "expect", that: "visible", target });
const OK = { ok: true, message: "Done." };
const FAILS = { ok: false, message: "It is not there." };
const TIMES_OUT = { ok: false, inconclusive: true, message: "The page stopped responding." };

/** A walk over a page that gives these results in turn, and then only success. */
async function walkOf(steps: object[], results: object[], secrets: string[] = []) {
  const stored: Buffer[] = [];
  const page = { perform: async () => results.shift() ?? OK, screenshot: async () => PNG, mayHaveWritten: () => false };
  const walk = new Walk({
    testbed: { commit: () => "abc" },
    lease: { driver: async () => page, closePage: async () => {}, release: async () => {} },
    blobs: { put: async (bytes: Buffer) => String(stored.push(bytes) - 1) },
    withApp: true,
    filming: { redact: createRedactor(secrets), films: new Map() },
  });
  const criterion = { criterion: "Saving works" };
  await walk.begin(criterion);
  for (const step of steps) await walk.perform(step);
  await walk.end();
  await walk.filmsStored();
  return { walk, criterion, results, film: stored[criterion.film] };
}

test.each([
  ["a timeout, after which the page is opened again", [OPEN, sees("a"), OPEN, sees("a")], [OK, TIMES_OUT], "passed", 3],
  ["a timeout at the last assertion", [OPEN, sees("a"), sees("b")], [OK, OK, TIMES_OUT], "not-checked", 2],
  ["an action that is corrected", [OPEN, click("x"), click("y"), sees("a")], [OK, FAILS], "passed", 3],
  ["an action that is not", [OPEN, sees("a"), click("x")], [OK, OK, FAILS], "failed", 3],
  ["an assertion that was only too early", [OPEN, sees("a"), OPEN, sees("a")], [OK, FAILS], "passed", 4],
  [
    "an assertion that holds only after a reload",
    [OPEN, sees("a"), OPEN, sees("a")],
    [OK, FAILS, OK, OK, OK, FAILS],
    "failed",
    4,
  ],
])("%s", async (_, steps, results, status, recorded) => {
  const { criterion } = await walkOf(steps, results);

  expect([criterion.status, criterion.steps.length]).toEqual([status, recorded]);
});

test("a failed step is named, and the steps skipped after it are replayed once it works", async () => {
  const { walk, criterion, results } = await walkOf([], []);
  results.push(OK, FAILS);
  await walk.begin(criterion);
  for (const step of [OPEN, click("x")]) await walk.perform(step);
  walk.skip(sees("a"));
  await walk.end();
  await walk.filmsStored();
  expect(criterion).toMatchObject({ status: "failed", note: "Step 2: It is not there." });

  await walk.replay(criterion);
  expect(criterion).toMatchObject({ status: "passed", steps: [OPEN, click("x"), sees("a")] });
});

test("a replay gets a second try after a timeout, and fails at the step that times out twice", async () => {
  const { walk, criterion, results } = await walkOf([OPEN, sees("a")], []);

  results.push(TIMES_OUT);
  await walk.replay(criterion);
  expect(criterion.status).toBe("passed");

  results.push(OK, TIMES_OUT, OK, TIMES_OUT);
  await walk.replay(criterion);
  expect(criterion).toMatchObject({ status: "failed", note: "Step 2: The page stopped responding." });
});

test("a film is the same whatever password was typed and whatever secret was asserted", async () => {
  const filmWith = async (password: string, secret: string, shown = "Welcome") => {
    const steps = [{ action: "type", target: "#key", text: password }, sees(`text=${password} ${secret} ${shown}`)];
    return (await walkOf(steps, [{ ...OK, fieldType: "password" }], [secret])).film;
  };

  const film = await filmWith("abc", "first-secret");

  expect(film.equals(await filmWith("xyz", "other-secret"))).toBe(true);
  expect(film.equals(await filmWith("abc", "first-secret", "Goodbye"))).toBe(false);
});

test("a criterion has one state for each run of assertions, with only the steps that the state needs", () => {
  const offline = { ...OPEN, intercept: { match: "/api", mode: "fail" } };
  const steps = [OPEN, sees("a"), offline, sees("b"), sees("c"), { ...OPEN, path: "cart" }, click("x"), sees("d")];

  expect(statesOf({ status: "passed", steps }, 2)).toEqual([
    { name: "criterion 2 at step 2", route: "/", steps: [] },
    { name: "criterion 2 at step 5", route: "/", steps: [offline, sees("b"), sees("c")] },
    { name: "criterion 2 at step 8", route: "/cart", steps: [click("x"), sees("d")] },
  ]);
});
