// Appends to the log that src/toolchain/tests/events.ts reads. Every process of one test command shares that file.
const EventEmitter = require("node:events");
const { appendFileSync, readFileSync } = require("node:fs");
const { delimiter, join } = require("node:path");
const { inspect } = require("node:util");

// Tests replace these with mocks and fake timers.
const { stringify } = JSON;
const prefix = `${process.pid}-${process.hrtime.bigint()}`;
let count = 0;

/** @type {{ root: string, coverage: boolean }} */
const settings = JSON.parse(readFileSync(join(__dirname, "settings.json"), "utf8"));
const wrappers = join(__dirname, "bin");

/** @returns {string} */
const newId = () => `${prefix}-${count++}`;

/** @param {object} event */
function write(event) {
  try {
    appendFileSync(join(__dirname, "events.jsonl"), `${stringify(event)}\n`);
  } catch {
    // A log that cannot be written must not fail the tests. The report then lacks its end.
  }
}

/** @param {unknown} error @returns {string} */
function describe(error) {
  if (typeof error === "string") return error;
  if (typeof error?.message !== "string") return inspect(error);
  return String(error.stack).includes(error.message) ? error.stack : `${error.message}\n${error.stack ?? ""}`;
}

/** @type {(() => () => void)[]} */
const detectors = [];
/** @type {(() => void)[]} */
let removers = [];

/** Installs a patch that looks for a runner. It is taken out while one runs, so tests see Node as it is. */
function detect(/** @type {() => () => void} */ install) {
  detectors.push(install);
  removers.push(install());
}

/** Keeps whatever the tests start from reporting, since its tests are not the repository's. Returns the undoing. */
function hideHooks() {
  const { env } = process;
  const { PATH = "", NODE_OPTIONS = "" } = env;
  env.ORCHESTRATE_TEST_RUNNING = "1";
  env.PATH = PATH.split(delimiter)
    .filter((folder) => folder !== wrappers)
    .join(delimiter);
  if (!settings.coverage) env.NODE_OPTIONS = NODE_OPTIONS.replace(`--require "${__dirname}/preload.cjs"`, "").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  for (const remove of removers.splice(0)) remove();
  return () => {
    Object.assign(env, { PATH, NODE_OPTIONS });
    delete env.ORCHESTRATE_TEST_RUNNING;
    removers = detectors.map((install) => install());
  };
}

/** Reports that a runner has started. A run that never calls `end` is incomplete. */
function begin() {
  const run = newId();
  const showHooks = hideHooks();
  const text = (error) => (error ? describe(error).slice(0, 4000) : undefined);
  write({ type: "start", run });
  return {
    /** @type {(file: string | undefined, titles: unknown[], status: string, error?: unknown) => void} */
    test: (file, titles, status, error) =>
      write({ type: "test", run, file, titles: titles.filter(Boolean).map(String), status, message: text(error) }),
    /** @type {(file: string, error: unknown) => void} */
    loadFailure: (file, error) => write({ type: "load-failure", file, message: text(error) ?? "" }),
    /** @type {(complete: boolean) => void} */
    end(complete) {
      if (complete) write({ type: "end", run });
      showHooks();
    },
  };
}

/** Calls `use` with the first emitter for which `matches` holds, just before that event reaches its listeners. */
function onFirstEvent(/** @type {Function} */ matches, /** @type {Function} */ use) {
  const { emit } = EventEmitter.prototype;
  let found = false;
  EventEmitter.prototype.emit = function watch(type, ...args) {
    if (!found && matches(this, type)) {
      found = true;
      if (EventEmitter.prototype.emit === watch) EventEmitter.prototype.emit = emit;
      use(this);
    }
    return emit.call(this, type, ...args);
  };
}

const isRunning = () => Boolean(process.env.ORCHESTRATE_TEST_RUNNING);

/** The name under which a failure is listed that belongs to no test, such as an unhandled rejection. */
const OUTSIDE_TESTS = "(outside any test)";

module.exports = { begin, detect, isRunning, newId, onFirstEvent, OUTSIDE_TESTS, settings, wrappers, write };
