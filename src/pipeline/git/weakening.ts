import { surplus } from "../../core/surplus.ts";
import { isSnapshot, isTestFile, matcher } from "../../toolchain/files.ts";
import type { FileDiff } from "../../workspace/workspace.ts";

export interface Weakening {
  file: string;
  change: string;
  /** It stops a check from being made, as opposed to changing what the check expects. */
  switchesOff: boolean;
}

const isCheckSettings = matcher(
  "**/{jest,vitest,playwright,cypress,eslint,karma,ava}.{config,conf,workspace,setup}.*",
  "**/{.mocharc*,.eslintrc*,.eslintignore,.oxlintrc*,biome.json*,{ts,js}config*.json,.{c8,nyc}rc*,.rspec,.rubocop.yml,.golangci.*}",
  "**/{pytest.ini,conftest.py,tox.ini,mypy.ini,pyrightconfig.json,ruff.toml,.flake8,phpunit.xml*}",
);
/** Files that hold much else beside the settings for tests. */
const isMixedSettings = matcher("**/{package.json,pyproject.toml,setup.cfg,Makefile,vite.config.*}");
const isProse = matcher("**/*.{md,mdx,rst}");

const RUNNER = String.raw`\b(?:it|test|describe|context|suite|t|this)(?:\.\w+)*`;
const SKIP = anyOf(
  new RegExp(String.raw`${RUNNER}\.(?:skip|skipIf|runIf|todo|fixme|fails|failing)\b\s*[(.]`),
  /(?<![.\w])x(?:it|test|describe)\s*[("']/,
  /\b(?:it|test|describe|suite)\(.*[{,]\s*(?:skip|todo)\b(?!:\s*false)|^\s*skip:\s*(?:true|["'`])/,
  /mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\(|unittest\.skip|\.skipTest\(|\bt\.Skip|#\[ignore|@Disabled/,
);
const ONLY = anyOf(new RegExp(String.raw`${RUNNER}\.only\b`), /(?<![.\w])f(?:it|describe)\(["'`]|\bonly:\s*true/);
const TEST_CASE =
  /^\s*(?:await )?(?:(?:t\.)?(?:it|test)(?:\.\w+)?\s*[("'`]|(?:async )?def test_|func Test|#\[test\]|@Test)/;
const ASSERTION = /\b(?:assert\w*|expect)\b|\.should\b|\.to[A-Z]\w*\(|\bt\.(?:Error|Fatal|is|equal|deepEqual)/;
const COMMENT = /^\s*(?:\/\/|\/\*|\*|#(?!\[))/;
const IMPORT = /^\s*(?:import\b|from \S+ import\b|\} from ["'])|\brequire\(/;
const PUNCTUATION = /^[\s()[\]{};,]*$/;
/** What keeps the lines after it from running or from failing. */
const BYPASS = /^\s*(?:(?:if\b.*)?\breturn;?|if ?\(?(?:false|False|0)\b.*|try\s*[{:]|process\.exit\(0?\);?)\s*$/;
const SILENCER =
  /(?:eslint|oxlint)-disable|biome-ignore|@ts-(?:ignore|nocheck|expect-error)|#\s*(?:noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable|rubocop:disable)|\/\/\s*nolint|#!?\[allow\(|@SuppressWarnings/;
const CHECK_SCRIPT = anyOf(
  /^\s*"(?:pre|post)?(?:test|lint|check|typecheck|type-check|check-types|build)(?::[^"]*)?"\s*:/,
  /^(?:\s*"[\w:-]+"\s*:\s*"|\t).*(?:\b(?:jest|vitest|mocha|pytest|eslint|biome|tsc)\b|--test\b|\b(?:go|cargo) test\b)/,
);
const HOOK_SCRIPT = /^\s*"pre(?:test|lint|check|typecheck)"\s*:/;
const TEST_SELECTION =
  /\b(?:testMatch|testRegex|testPathIgnorePatterns|passWithNoTests|coverageThreshold|testpaths|addopts|ignore_errors)\b|"roots"\s*:|\b(?:in|ex)clude\b.*\b(?:test|spec)|^\s*["'][^"':]*(?:\.(?:test|spec)\.|\btests?\/)[^"':]*["'],?\s*$/;

const SKIPS = "skips a test";
const NARROWS = "adds `.only`";
const BYPASSES = "keeps part of a test from running or failing";
const SILENCES = "silences the linter or the type checker";

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"));
}

function bodyOf(patch: string): string[] {
  const start = patch.search(/^@@ /m);
  return start < 0 ? [] : patch.slice(start).split("\n");
}

/** A patch's added and removed lines, without those that only moved or changed in spacing. */
function changedLines(patch: string): { added: string[]; removed: string[] } {
  const body = bodyOf(patch);
  const side = (sign: string): string[] => body.filter((line) => line.startsWith(sign)).map((line) => line.slice(1));
  const normal = (line: string): string => line.replace(/("[^"]*"|'[^']*'|`[^`]*`)|\s+/g, "$1").replace(/[,;]$/, "");
  return { added: surplus(side("+"), side("-"), normal), removed: surplus(side("-"), side("+"), normal) };
}

/** Whether a new line, such as a `return` or the opening of a comment, stands in the way of code that was there. */
function bypassesOldCode(patch: string): boolean {
  const body = bodyOf(patch);
  const squeeze = (line: string): string => line.slice(1).replace(/\s+/g, "");
  const indented = new Set(body.filter((line) => line.startsWith("-")).map(squeeze));
  const after = body.filter((line) => /^[+ ]/.test(line) && line.slice(1).trim());
  const isOld = (line: string): boolean => line.startsWith(" ") || indented.has(squeeze(line));
  return after.some((line, index) => {
    const next = after[index + 1];
    if (isOld(line) || !next || !isOld(next)) return false;
    const blocks = BYPASS.test(line.slice(1)) || /^\+\s*\/\*(?!.*\*\/)/.test(line);
    return blocks && !PUNCTUATION.test(next.slice(1)) && !COMMENT.test(next.slice(1));
  });
}

function testChanges(file: FileDiff, added: string[], removed: string[]): (string | false)[] {
  if (file.status === "deleted") return ["deletes a test file"];
  if (!isTestFile(file.path)) return ["moves a test file out of the suite"];
  const code = (lines: string[]): string[] =>
    lines.filter((line) => !COMMENT.test(line) && !IMPORT.test(line) && !PUNCTUATION.test(line));
  const count = (lines: string[], pattern: RegExp): number => code(lines).filter((line) => pattern.test(line)).length;
  const extension = (path: string): string => path.slice(path.indexOf(".", path.lastIndexOf("/") + 1));
  const found = [
    file.oldPath !== undefined && extension(file.oldPath) !== extension(file.path) && "renames a test file",
    count(added, SKIP) > 0 && SKIPS,
    count(added, ONLY) > 0 && NARROWS,
    bypassesOldCode(file.patch) && BYPASSES,
    count(removed, TEST_CASE) > count(added, TEST_CASE) && "removes a test",
    count(removed, ASSERTION) > 0 && "removes or changes an assertion",
  ];
  if (found.some(Boolean)) return found;
  // An expected value, an input or an inline snapshot is often on a line of its own. A test's title decides nothing.
  const rewritten = file.binary ? file.status === "modified" : code(removed).some((line) => !TEST_CASE.test(line));
  return [rewritten && "changes a test's input or expected value"];
}

/** Rust keeps tests in the file that they test. */
function inlineTests(lines: string[]): number {
  return lines.filter((line) => /^\s*#\[(?:\w+::)?test\]/.test(line)).length;
}

function changesOf(file: FileDiff): (string | false)[] {
  const path = file.oldPath ?? file.path;
  if (isSnapshot(path)) return [file.status !== "added" && "rewrites a snapshot"];
  if ([path, file.path].some((name) => isCheckSettings(name))) {
    return ["changes the settings of the tests, the linter or the type checker"];
  }
  if (isProse(path)) return [];
  const { added, removed } = changedLines(file.patch);
  const changesSelection =
    isMixedSettings(path) &&
    (removed.some((line) => CHECK_SCRIPT.test(line) && !line.includes("no test specified")) ||
      added.some((line) => HOOK_SCRIPT.test(line)) ||
      [...added, ...removed].some((line) => TEST_SELECTION.test(line)));
  return [
    ...(isTestFile(path) ? testChanges(file, added, removed) : []),
    !isTestFile(path) && inlineTests(removed) > inlineTests(added) && "removes a test",
    changesSelection && "changes the test or check script",
    !file.generated && added.some((line) => SILENCER.test(line)) && SILENCES,
  ];
}

/** The ways in which a change could make checks pass without making the code right. */
export function findWeakenings(files: readonly FileDiff[]): Weakening[] {
  return files.flatMap((file) => {
    const changes = changesOf(file).filter((change) => change !== false);
    const switchesOff = changes.some((change) => [SKIPS, NARROWS, BYPASSES, SILENCES].includes(change));
    return changes.length > 0 ? [{ file: file.path, change: changes.join(", "), switchesOff }] : [];
  });
}
