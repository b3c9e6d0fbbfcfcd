const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { begin, isRunning, OUTSIDE_TESTS } = require("./events.cjs");

/** Reads Vitest's tree of tasks, which has kept its shape while the reporters' methods changed. */
function reporterFor(vitest) {
  const run = begin();
  const reported = new Set();
  let [complete, failures] = [true, 0];

  function reportTask(task, file, titles) {
    const { state, errors = [] } = task.result ?? {};
    if (task.tasks) {
      for (const child of task.tasks) reportTask(child, file, [...titles, child.name]);
      if (errors.length > 0) run.test(file, [...titles, OUTSIDE_TESTS], "failed", errors[0]);
      return;
    }
    const status = { pass: "passed", fail: "failed" }[state];
    if (status === "failed") failures++;
    if (status) run.test(file, titles, status, status === "failed" && errors[0]);
    else if ([state, task.mode].some((word) => word === "skip" || word === "todo")) run.test(file, titles, "skipped");
    else if (!task.suite?.result?.errors && !task.file?.result?.errors) complete = false;
  }

  function reportFiles(isLast) {
    for (const file of vitest.state.getFiles()) {
      const { state, errors } = file.result ?? {};
      if (reported.has(file.id) || !(isLast || state === "pass")) continue;
      reported.add(file.id);
      if (file.tasks.length === 0 && errors?.length) run.loadFailure(file.filepath, errors[0]);
      else if (file.tasks.length === 0 && !["pass", "skip"].includes(state ?? file.mode)) complete = false;
      else reportTask(file, file.filepath, [file.projectName]);
    }
  }

  function finish() {
    if (reported.has(vitest)) return;
    reported.add(vitest);
    reportFiles(true);
    for (const error of vitest.state.getUnhandledErrors()) {
      run.test(error?.VITEST_TEST_PATH, [OUTSIDE_TESTS], "failed", error);
      if (/Worker exited|Worker \w+ emitted error/.test(error?.message)) complete = false;
    }
    run.end(complete && !(vitest.config.bail > 0 && failures >= vitest.config.bail));
  }

  return { onTaskUpdate: () => reportFiles(false), onFinished: finish, onTestRunEnd: finish };
}

/** A flag would replace the repository's reporters, so ours joins when a built-in one is handed the Vitest object. */
async function joinBuiltInReporters(/** @type {string} */ main) {
  const { exports: entries } = Module.createRequire(main)("vitest/package.json");
  const entry = entries["./reporters"] ?? entries["./node"];
  const file = entry.import?.default ?? entry.import ?? entry.default;
  const exported = await import(new URL(file, pathToFileURL(main.replace(/dist\/cli\.js$/, ""))).href);
  for (const [name, Reporter] of Object.entries(exported)) {
    const onInit = name.endsWith("Reporter") && Reporter.prototype?.onInit;
    if (!onInit) continue;
    Reporter.prototype.onInit = function (vitest) {
      if (!isRunning()) vitest.reporters.push(reporterFor(vitest));
      return onInit.call(this, vitest);
    };
  }
}

/** Holds Vitest's command line back until the reporters are patched. */
module.exports = (/** @type {string} */ main) => {
  const { runMain } = Module;
  const start = () => runMain(process.argv[1]);
  Module.runMain = () => joinBuiltInReporters(main).then(start, start);
};
