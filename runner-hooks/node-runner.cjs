// Reports for node:test from the process of each test file. A reporter flag would clash with a script's own, and the
// parent process takes a file that calls process.exit(0) for a passed test.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { begin, isRunning, newId, onFirstEvent, OUTSIDE_TESTS, settings, write } = require("./events.cjs");

/** @type {ReturnType<typeof begin> | undefined} */
let run;
const seen = { stream: false, parent: false, tests: 0, failure: false, end: false, drained: false, error: undefined };

function follow(stream, /** @type {string} */ main) {
  seen.stream = true;
  const titles = [];
  const report = (outcome) => (test) => {
    const { type, error } = test.details ?? {};
    const status = test.skip || test.todo ? "skipped" : outcome;
    const failedItself = status === "failed" && error?.failureType !== "subtestsFailed";
    if (type === "suite" && !failedItself && status !== "skipped") return;
    seen.tests++;
    seen.failure ||= status === "failed";
    const file = test.file && !/^node:|\/node_modules\//.test(test.file) ? test.file : main;
    const own = type === "suite" && failedItself ? [test.name, OUTSIDE_TESTS] : [test.name];
    run.test(file, [...titles.slice(0, test.nesting), ...own], status, status === "failed" && (error?.cause ?? error));
  };
  stream.on("test:start", ({ nesting, name }) => titles.splice(nesting, titles.length, name));
  stream.on("test:pass", report("passed")).on("test:fail", report("failed"));
  stream.on("test:plan", ({ nesting }) => {
    seen.end ||= nesting === 0;
  });
}

/** The parent of the files' processes lists each file as a test. */
const isWholeFile = ({ line = 1, name, file }) => line === 1 && typeof name === "string" && resolve(name) === file;

/** A parent that is stopped between two files leaves no unfinished file behind, so it has a start and an end too. */
function followParent(stream) {
  const id = newId();
  let wasStopped = false;
  write({ type: "start", run: id });
  stream.on("test:fail", (test) => {
    wasStopped ||= isWholeFile(test) && /^(cancelledByParent|testAborted)$/.test(test.details?.error?.failureType);
  });
  stream.on("test:plan", ({ nesting }) => nesting === 0 && !wasStopped && write({ type: "end", run: id }));
}

/** Accounts for what no event told: a file that did not load, an error outside the tests, or a plain script. */
function finish(/** @type {string} */ main, /** @type {number} */ code) {
  const isOwnFile = main.startsWith(settings.root) && !main.includes("/node_modules/");
  const source = isOwnFile && !seen.stream && !seen.parent ? readFileSync(main, "utf8") : "";
  const usesRunner = /(from|require\()\s*["']node:test["']/.test(source);
  if (!run && usesRunner && !isRunning() && !seen.drained) run = begin();
  if (!run) return;
  const isScript = !seen.stream && !usesRunner && /\b(assert|expect)\b/.test(source);
  const error = seen.error ?? `The process exited with status ${code}.`;
  const failedToLoad = seen.tests === 0 && seen.error && !(isScript && seen.error.code === "ERR_ASSERTION");
  if (code !== 0 && failedToLoad) run.loadFailure(main, error);
  else if (isScript) run.test(main, [main], code === 0 ? "passed" : "failed", code !== 0 && error);
  else if (code !== 0 && !seen.failure) run.test(main, [OUTSIDE_TESTS], "failed", error);
  run.end(seen.end || (code !== 0 && Boolean(failedToLoad)) || (!seen.stream && (seen.drained || isScript)));
}

/** Returns the function to call with each event of node:test's stream. */
module.exports = (/** @type {string} */ main) => {
  process.on("uncaughtExceptionMonitor", (error) => {
    seen.error ??= error;
  });
  process.on("beforeExit", () => {
    seen.drained = true;
  });
  process.on("exit", (code) => finish(main, code));
  if (process.env.NODE_TEST_CONTEXT) {
    run = begin();
    onFirstEvent(
      (emitter, type) => emitter?.constructor?.name === "TestsStream" && String(type).startsWith("test:"),
      (stream) => follow(stream, main),
    );
  }

  return (stream, /** @type {string} */ type, test) => {
    if (isRunning() || seen.parent || !String(type).startsWith("test:")) return;
    seen.parent = isWholeFile(test);
    if (seen.parent) return followParent(stream);
    run = begin();
    follow(stream, main);
  };
};
