// Preloaded into the built server. It appends a span to BENCH_TRACE for each child process and each browser call,
// and for the time that its own thread is busy.
import childProcess from "node:child_process";
import { appendFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const SAMPLE_MS = 20;
/** A traced method returns a promise, which these must not. */
const SYNCHRONOUS = ["console", "mayHaveWritten"];

/** @param {{ kind: string, name: string, start: number, end: number }} span */
function append(span) {
  appendFileSync(process.env.BENCH_TRACE, `${JSON.stringify(span)}\n`);
}

let busyMs = 0;
setInterval(() => {
  const ms = Math.floor(performance.eventLoopUtilization().active - busyMs);
  if (ms < 2) return;
  busyMs += ms;
  append({ kind: "own", name: "thread", start: Date.now() - ms, end: Date.now() });
}, SAMPLE_MS).unref();

/**
 * @param {string} kind
 * @param {string} name
 * @returns {() => void} Ends the span. Only its first call counts.
 */
function begin(kind, name) {
  const start = Date.now();
  let open = true;
  return () => {
    if (open) append({ kind, name, start, end: Date.now() });
    open = false;
  };
}

/**
 * @param {string[]} words
 * @param {import("node:child_process").ChildProcess} child
 */
function traceChild(words, child) {
  const [program] = words;
  // The sandbox gives a repository's or an agent's command to bash, and runs its own programs directly.
  const isCommand = words.at(-2) === "-c" && words.at(-3).endsWith("/bash");
  const end = isCommand
    ? begin("command", words.at(-1))
    : begin("own", words.includes("git") ? `git ${words[words.indexOf("git") + 1]}` : program);
  child.once("exit", end);
  // A dev server's work is done when it says where it listens. Noticing that is Orchestrate's time.
  if (isCommand) child.stdout.on("data", (chunk) => String(chunk).includes("http://localhost:") && end());
  return child;
}

const { spawn } = childProcess;
childProcess.spawn = (program, args, options) => traceChild([program, ...args], spawn(program, args, options));
syncBuiltinESMExports();

const { Spawner } = await import("../../dist/sandbox/process/spawner.js");
const { spawn: spawnAside } = Spawner.prototype;
Spawner.prototype.spawn = async function (words, options) {
  return traceChild(words, await spawnAside.call(this, words, options));
};

/**
 * @param {object} target The browser, or one of its pages.
 * @returns {object}
 */
function traced(target) {
  return new Proxy(target, {
    get: (_, name) =>
      typeof target[name] !== "function" || SYNCHRONOUS.includes(name)
        ? target[name]?.bind?.(target)
        : async (...args) => {
            const result = await target[name](...args).finally(begin("browser", name));
            return name === "drive" ? traced(result) : result;
          },
  });
}

const { Apps } = await import("../../dist/testbed/apps.js");
const { browser } = Apps.prototype;
Apps.prototype.browser = async function () {
  return traced(await browser.call(this).finally(begin("browser", "launch")));
};
