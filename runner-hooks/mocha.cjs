const { format } = require("node:util");
const { begin, isRunning, onFirstEvent } = require("./events.cjs");

/** @type {ReturnType<typeof begin> | undefined} */
let run;

/** Mocha stops at the first file that does not load, and prints the error without telling any reporter. */
function watchLoading(suite, /** @type {string} */ first) {
  let [loading, cause] = [first, undefined];
  const { error } = console;
  const remember = (...args) => {
    cause = format(...args);
    error(...args);
  };
  console.error = remember;
  suite.on("pre-require", (_, file) => {
    loading = file;
  });
  suite.on("post-require", () => {
    [loading, cause] = [undefined, undefined];
  });
  process.on("uncaughtExceptionMonitor", (thrown) => {
    cause = thrown;
  });
  process.on("exit", (code) => loading && code !== 0 && run?.loadFailure(loading, cause));

  onFirstEvent(
    (emitter, type) => type === "start" && emitter.suite === suite,
    (runner) => {
      if (console.error === remember) console.error = error;
      follow(runner);
    },
  );
}

function follow(runner) {
  const report = (status) => (test, error) =>
    run?.test(test.file ?? test.parent?.file, test.titlePath?.() ?? [test.fullTitle()], status, error);
  runner.on("pass", report("passed")).on("fail", report("failed")).on("pending", report("skipped"));
  runner.once("end", () => {
    run.end(!(runner.failures > 0 && runner.suite.bail()));
  });
}

/** Called with each event that might be Mocha's: its root suite is about to load a file, or its runner starts. */
module.exports = (emitter, /** @type {string} */ type, /** @type {unknown[]} */ [, file]) => {
  const isLoading = type === "pre-require" && emitter.root === true && file;
  const isStarting = type === "start" && emitter.suite?.root === true && typeof emitter.runSuite === "function";
  if (isRunning() || !(isLoading || isStarting)) return;
  run = begin();
  if (isLoading) watchLoading(emitter, file);
  else follow(emitter);
};
