// Stands in for `go test`: runs it with -json, logs the results, and prints what it would have printed without.
const { spawn, spawnSync } = require("node:child_process");
const { existsSync, readdirSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");
const { begin, isRunning, newId, OUTSIDE_TESTS, settings, write } = require("./events.cjs");

const [go, , ...args] = process.argv.slice(2);
const given = [...args, ...(process.env.GOFLAGS ?? "").split(" ")];
const hasFlag = (/** @type {string} */ names) =>
  given.some((arg) => new RegExp(`^--?(${names})(=(?!false)|$)`).test(arg));
const exitAs = (/** @type {number | null} */ code) => {
  process.exitCode = code ?? 1;
};

if (isRunning() || hasFlag("c|n|h|help|list|C")) exitAs(spawnSync(go, ["test", ...args], { stdio: "inherit" }).status);
else runTests();

/** The modules of the workspace as [import path, folder], the most specific first. @returns {string[][]} */
function listModules() {
  const { stdout } = spawnSync(go, ["list", "-m", "-f", "{{.Path}}\t{{.Dir}}"], { encoding: "utf8" });
  const modules = (stdout ?? "").split("\n").map((line) => line.split("\t"));
  return modules.filter(([, folder]) => folder).sort(([a], [b]) => b.length - a.length);
}

/** @param {string[][]} modules @param {string} importPath @returns {string} */
function pathOf(modules, importPath) {
  const [name, folder] = modules.find(([name]) => `${importPath}/`.startsWith(`${name}/`)) ?? [];
  return name ? join(folder, importPath.slice(name.length)) : process.cwd();
}

/** Go names no files, so they are found by their functions. @returns {Map<string, string>} */
function filesByTest(/** @type {string} */ folder) {
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith("_test.go")) : [];
  const testsOf = (file) =>
    [...readFileSync(file, "utf8").matchAll(/^func ([^\s(]+)\(/gm)].map(([, name]) => [name, file]);
  return new Map(files.flatMap((name) => testsOf(join(folder, name))));
}

function runTests() {
  const run = begin();
  const modules = listModules();
  const measures = settings.coverage && modules.length > 0 && !hasFlag("cover\\w*");
  const profile = join(__dirname, `${newId()}.cover`);
  const cover = measures ? [`-coverprofile=${profile}`, `-coverpkg=${modules.map(([name]) => `${name}/...`)}`] : [];
  const child = spawn(go, ["test", "-json", ...cover, ...args], { stdio: ["inherit", "pipe", "pipe"] });
  const state = { run, modules, packages: new Map(), buildLog: "", broken: new Set(), complete: true };
  child.stderr.setEncoding("utf8").on("data", (text) => {
    state.buildLog += text;
    process.stderr.write(text);
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const event = line.startsWith('{"') ? JSON.parse(line) : { Output: `${line}\n` };
    const shown = handle(state, event);
    process.stdout.write(hasFlag("json") ? `${line}\n` : hasFlag("v|test.v|bench") ? (event.Output ?? "") : shown);
  });
  child.on("close", (code) => {
    for (const name of state.broken) run.loadFailure(pathOf(modules, name), buildErrors(state.buildLog, name));
    if (measures && existsSync(profile)) reportCoverage(state, profile);
    const ranNothing = code !== 0 && state.packages.size + state.broken.size === 0;
    run.end(state.complete && code !== null && !ranNothing && !(code !== 0 && hasFlag("failfast")));
    exitAs(code);
  });
}

/** @param {string} log @param {string} name @returns {string} */
function buildErrors(log, name) {
  const own = log.split(/^(?=# )/m).filter((part) => part.startsWith(`# ${name}`));
  return own.join("") || log;
}

/** Logs one event of `go test -json`, and returns the text that a run without -v prints for it. @returns {string} */
function handle(state, { Action, Package, Test, Output = "" }) {
  const broken = /^FAIL\s+(\S+) \[(build|setup) failed\]/.exec(Output)?.[1];
  if (broken && !Test) state.broken.add(broken);
  if (Action === "build-output") state.buildLog += Output;
  if (!Package) return Output;
  if (!state.packages.has(Package)) {
    const files = filesByTest(pathOf(state.modules, Package));
    state.packages.set(Package, { files, running: new Map(), log: "", failed: false });
  }
  const own = state.packages.get(Package);
  if (/^(panic|fatal error): /.test(Output)) own.panicked = true;
  if (Test) return handleTest(state.run, own, { Action, Test, Output });
  own.log += Output;
  if (Action === "fail" && !state.broken.has(Package)) {
    if (own.panicked || own.running.size > 0) state.complete = false;
    if (!own.failed)
      state.run.test(
        pathOf(state.modules, Package),
        [OUTSIDE_TESTS],
        "failed",
        [...own.running.values(), own.log].join(""),
      );
  }
  if (Action === "fail") return [...own.running.values(), own.log].join("");
  return Action === "pass" || Action === "skip" ? own.log.replace(/^(?!ok\s|\?\s).*\n/gm, "") : "";
}

/** @returns {string} */
function handleTest(run, own, { Action, Test, Output }) {
  if (Test.startsWith("Benchmark")) return Output;
  const log = (own.running.get(Test) ?? "") + (/^=== [A-Z]+ /.test(Output) ? "" : Output);
  const status = { pass: "passed", fail: "failed", skip: "skipped" }[Action];
  own.running.set(Test, log);
  if (!status) return "";
  own.running.delete(Test);
  own.failed ||= status === "failed";
  const titles = Test.split("/");
  run.test(own.files.get(titles[0]), titles, status, status === "failed" && log);
  // Without -v, a verdict comes before the test's own lines, and those before its subtests.
  const shown = status === "failed" ? log.replace(/^([\s\S]*?)^ *(--- FAIL: .*\n)/m, "$2$1") : "";
  const parent = [...own.running.keys()].findLast((name) => Test.startsWith(`${name}/`));
  if (!parent) return shown;
  own.running.set(parent, own.running.get(parent) + shown.replace(/^(?=.)/gm, "    "));
  return "";
}

function reportCoverage({ modules, packages }, /** @type {string} */ profile) {
  const testFiles = [...packages.values()].flatMap((own) => [...own.files.values()]);
  const files = Object.fromEntries(testFiles.map((file) => [file, {}]));
  for (const [, name, from, to, hits] of readFileSync(profile, "utf8").matchAll(
    /^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$/gm,
  )) {
    const file = pathOf(modules, name);
    files[file] ??= {};
    for (let line = Number(from); line <= Number(to); line++)
      files[file][line] = Math.max(files[file][line] ?? 0, Number(hits));
  }
  write({ type: "coverage", run: newId(), files });
}
