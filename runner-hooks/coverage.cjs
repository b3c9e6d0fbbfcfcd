// Line coverage from V8's own counters. It reads each script as it was run, with the source map that a runner's
// transform left in it, so it needs nothing from the runner and changes no code.
const { readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { SourceMap } = require("node:module");
const { dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread, MessagePort } = require("node:worker_threads");
const { newId, settings, write } = require("./events.cjs");

const run = newId();
const session = new Session();
const { post } = Session.prototype;

/** A session in the same thread answers before `post` returns. */
function ask(/** @type {string} */ method, /** @type {object} */ params = {}) {
  let answer;
  post.call(session, method, params, (_, result) => {
    answer = result;
  });
  return answer;
}

const pathOf = (/** @type {string} */ url) => (url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, ""));
const isOwn = (/** @type {string} */ file) =>
  file.startsWith(`${settings.root}/`) &&
  !/\/(node_modules|\.yarn)\/|\/\.pnp\./.test(file) &&
  !file.startsWith(__dirname);

/** How often each character ran. Ranges nest, so the narrower ones are laid over the wider. @returns {Uint32Array} */
function countsOf(functions, /** @type {number} */ length) {
  const ranges = functions.flatMap((entry) => entry.ranges);
  ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset));
  const counts = new Uint32Array(length);
  for (const { count, startOffset, endOffset } of ranges) counts.fill(count, startOffset, endOffset);
  return counts;
}

/** Where a place in the script comes from, as [file, line, column]. Undefined for a script that cannot be traced. */
function originsOf(/** @type {string} */ file, /** @type {string} */ script) {
  const url = [...script.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
  if (!url) {
    // A runner's wrapper shares the first and last lines, and stripping types keeps each line's length.
    const [ran, lines] = [script, readFileSync(file, "utf8")].map((text) => text.split("\n"));
    const same = lines.every((line, at) => at === 0 || ran[at]?.startsWith(line) || ran[at]?.length === line.length);
    return same ? (line, column) => (line < lines.length ? [file, line, column] : undefined) : undefined;
  }
  const mapFile = url.startsWith("data:") ? file : resolve(dirname(file), url);
  const text = url.startsWith("data:") ? Buffer.from(url.split(",")[1], "base64") : readFileSync(mapFile);
  const payload = JSON.parse(text.toString());
  const map = new SourceMap(payload);
  return (line, column) => {
    const { generatedLine, originalSource, originalLine, originalColumn } = map.findEntry(line, column);
    if (generatedLine !== line || !originalSource) return undefined;
    // A transform has one source, the file itself, which it names in a way of its own.
    const isItself =
      mapFile === file && payload.sources.length === 1 && file.endsWith(originalSource.replace(/.*\//, "/"));
    const source = isItself ? file : resolve(dirname(mapFile), payload.sourceRoot ?? "", pathOf(originalSource));
    return [source, originalLine, originalColumn];
  };
}

/** Adds a script's counts to `files`. A line counts as often as its first word ran. */
function addScript(files, /** @type {string} */ file, /** @type {string} */ script, functions) {
  files[file] ??= {};
  // The sources of a build without source maps would seem never to have run.
  if (/\/(dist|build|out)\//.test(file.slice(settings.root.length)) && !script.includes("sourceMappingURL=")) giveUp();
  const originOf = originsOf(file, script);
  if (!originOf) return;
  const counts = countsOf(functions, script.length);
  // Istanbul adds a function at the top, whose mappings point at lines that it has nothing to do with.
  const added = functions.find(({ functionName }) => /^cov_\w+$/.test(functionName))?.ranges[0].endOffset ?? 0;
  const firsts = new Map();
  let offset = 0;
  for (const [at, text] of script.split("\n").entries()) {
    for (const { index } of text.startsWith("//#") ? [] : text.matchAll(/[\w$]+|[^\s\w})\];,]/g)) {
      const [source, line, column] = originOf(at, index) ?? [];
      if (!source || offset + index < added) continue;
      const [key, hits] = [`${line}:${source}`, counts[offset + index]];
      const known = firsts.get(key);
      if (!known || column < known.column || (column === known.column && hits > known.hits))
        firsts.set(key, { source, line, column, hits });
    }
    offset += text.length + 1;
  }
  for (const { source, line, hits } of firsts.values()) {
    files[source] ??= {};
    files[source][line + 1] = (files[source][line + 1] ?? 0) + hits;
  }
}

/** Leaves a measurement unfinished, for which the whole report has no coverage. */
function giveUp() {
  write({ type: "coverage-start", run: newId() });
}

function record(scripts = []) {
  const files = {};
  try {
    const own = scripts.filter(({ url }) => isOwn(pathOf(url)));
    if (own.length > 0) ask("Debugger.enable");
    for (const { scriptId, url, functions } of own) {
      const script = ask("Debugger.getScriptSource", { scriptId }).scriptSource;
      try {
        addScript(files, pathOf(url), script, functions);
      } catch (error) {
        // A bundled settings file is gone by now, and a source map may never have been written.
        if (error.code !== "ENOENT") throw error;
      }
    }
    write({ type: "coverage", run, files });
  } catch {
    giveUp();
  }
  ask("Debugger.disable");
}

/** Reading the counters resets them, so when the repository measures too, its readings are shared instead. */
function shareReadings(/** @type {() => void} */ onStart) {
  Session.prototype.post = function (method, ...args) {
    if (method === "Profiler.startPreciseCoverage") onStart();
    const callback = args.at(-1);
    if (method !== "Profiler.takePreciseCoverage" || typeof callback !== "function")
      return post.call(this, method, ...args);
    let reading = [];
    post.call(this, method, (error, answer) => {
      reading = [...(answer?.result ?? [])];
      callback(error, answer);
    });
    return record(reading);
  };
}

module.exports = (/** @type {string} */ main) => {
  // A program of the repository that is killed, such as a server, takes its counts with it.
  if (isMainThread && isOwn(main)) write({ type: "coverage-start", run });
  if (process.env.NODE_V8_COVERAGE) return;
  session.connect();
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  let isShared = false;
  shareReadings(() => {
    isShared = true;
  });
  const flush = () => isShared || record(ask("Profiler.takePreciseCoverage")?.result);
  process.on("exit", flush);
  // Vitest and Jest may kill a worker once it has said that its file is done.
  const flushFirst = (send) =>
    function (message, ...rest) {
      if (message?.taskId !== undefined || message?.type === "testfileFinished" || message?.[1]?.testResults) flush();
      return send.call(this, message, ...rest);
    };
  if (!process.env.VITEST && !process.env.JEST_WORKER_ID) return;
  if (isMainThread && process.send) process.send = flushFirst(process.send);
  if (!isMainThread) MessagePort.prototype.postMessage = flushFirst(MessagePort.prototype.postMessage);
};
