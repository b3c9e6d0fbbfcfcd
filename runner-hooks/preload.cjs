// Node loads this into every process of a test command. It finds the runner, if there is one, and attaches a reporter.
const { ChildProcess } = require("node:child_process");
const EventEmitter = require("node:events");
const { realpathSync } = require("node:fs");
const Module = require("node:module");
const { delimiter } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { detect, isRunning, settings, wrappers } = require("./events.cjs");

/** Replaces a method until a runner starts. `wrap` is given the original. */
function patch(/** @type {object} */ owner, /** @type {string} */ name, /** @type {Function} */ wrap) {
  detect(() => {
    const original = owner[name];
    const wrapped = wrap(original);
    owner[name] = wrapped;
    return () => {
      if (owner[name] === wrapped) owner[name] = original;
    };
  });
}

/** @returns {string} */
function mainFile() {
  try {
    return realpathSync(require.resolve(process.argv[1]));
  } catch {
    return "";
  }
}

/** Mocha and node:test announce themselves through events, however they were imported. */
function watchEvents(/** @type {string} */ main) {
  const noticeNodeTest = require("./node-runner.cjs")(main);
  const noticeMocha = require("./mocha.cjs");
  patch(
    EventEmitter.prototype,
    "emit",
    (emit) =>
      function (type, ...args) {
        if (type === "pre-require" || type === "start") noticeMocha(this, type, args);
        else if (this?.constructor?.name === "TestsStream") noticeNodeTest(this, type, args[0]);
        return emit.call(this, type, ...args);
      },
  );
}

/** Jest's command line, react-scripts and the like all read their settings through this one function. */
function watchJest() {
  patch(
    Module,
    "_load",
    (load) =>
      function (request, ...rest) {
        const loaded = load.call(this, request, ...rest);
        return request === "jest-config" ? require("./jest.cjs").withReporter(loaded) : loaded;
      },
  );
}

/** Yarn puts a `node` of its own first on the PATH of a script, which would hide the wrapper. */
function keepWrappersFirst() {
  patch(
    ChildProcess.prototype,
    "spawn",
    (spawn) =>
      function (options) {
        const isHidden = (pair) => pair.startsWith("PATH=") && pair.includes(`${delimiter}${wrappers}`);
        const envPairs = options.envPairs?.map((pair) =>
          isHidden(pair) ? `PATH=${wrappers}${delimiter}${pair.slice(5)}` : pair,
        );
        return spawn.call(this, Object.assign(options, { envPairs }));
      },
  );
}

const main = mainFile();
try {
  if (settings.coverage) require("./coverage.cjs")(main);
} catch {
  // Some processes have no inspector, such as the parent of `node --test`.
}
if (isMainThread && !isRunning()) {
  watchJest();
  keepWrappersFirst();
  watchEvents(main);
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(main)) require("./vitest.cjs")(main);
  if (/\/(playwright|@playwright\/test)\/cli\.js$/.test(main))
    process.env.PW_TEST_REPORTER ??= `${__dirname}/playwright.cjs`;
}
