// Compiles src/ once, so that the processes that tests start do not each compile it again.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { transform } from "@swc/core";

const SOURCES = fileURLToPath(new URL("../../../src", import.meta.url));
/** Beside dist/ and not in it, because the demo's test writes dist/ while other tests run. */
const OUTPUT = fileURLToPath(new URL("../../../.test-build", import.meta.url));

const JSC = {
  parser: { syntax: "typescript" },
  target: "es2023",
  rewriteRelativeImportExtensions: true,
  transform: { verbatimModuleSyntax: true },
};

const filesIn = (folder, ending) => readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(ending));

async function compile(name) {
  const filename = join(SOURCES, name);
  const { code } = await transform(readFileSync(filename, "utf8"), { filename, swcrc: false, jsc: JSC });
  const target = join(OUTPUT, name.replace(/ts$/, "js"));
  if (existsSync(target) && readFileSync(target, "utf8") === code) return;
  // Another Jest in this checkout may be reading the file, so it is replaced in one step.
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(`${target}.${process.pid}`, code);
  renameSync(`${target}.${process.pid}`, target);
}

/** Brings the build up to date, and gives the path of its command line. */
export async function build() {
  await Promise.all(filesIn(SOURCES, ".ts").map(compile));
  for (const name of filesIn(OUTPUT, ".js")) {
    if (!existsSync(join(SOURCES, name.replace(/js$/, "ts")))) rmSync(join(OUTPUT, name), { force: true });
  }
  return join(OUTPUT, "cli/main.js");
}
