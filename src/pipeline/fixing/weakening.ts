import picomatch from "picomatch";
import type { FileDiff } from "../../workspace/workspace.ts";

export interface Weakening {
  file: string;
  change: string;
}

const matcher = (...globs: string[]): ((path: string) => boolean) => picomatch(globs, { dot: true });

export const isTestFile = matcher(
  "**/{test,tests,__tests__,spec,e2e}/**",
  "**/*.{test,spec,cy}.*",
  "**/{test.*,test_*.py,*_test.*,*_spec.rb,*Test.java}",
);
const isSnapshot = matcher("**/__snapshots__/**", "**/*-snapshots/**", "**/*.{snap,snapshot,golden}");
const isCheckSettings = matcher(
  "**/{jest,vitest,playwright,cypress,eslint,karma}.{config,conf,workspace}.*",
  "**/{.mocharc*,.eslintrc*,.eslintignore,.oxlintrc*,biome.json*,tsconfig*.json,.rspec,.rubocop.yml,.golangci.*}",
  "**/{pytest.ini,conftest.py,tox.ini,mypy.ini,ruff.toml,.flake8,phpunit.xml*}",
);
/** Files that hold much else beside the settings for tests. */
const isMixedSettings = matcher("**/{package.json,pyproject.toml,setup.cfg,Makefile,vite.config.*}");
const isProse = matcher("**/*.{md,mdx,txt,rst}");

const SKIP =
  /\b(?:it|test|describe|suite|t)\.(?:skip|skipIf|todo|fixme|fails|failing)\b|\bx(?:it|test|describe)\b|\b(?:skip|todo):\s*(?:true|["'`])|mark\.(?:skip|xfail)|unittest\.skip|\bt\.Skip|#\[ignore|@Disabled/;
const ONLY = /\b(?:it|test|describe|suite)\.only\b|\bf(?:it|describe)\(|\bonly:\s*true/;
const TEST_CASE =
  /^\s*(?:await )?(?:(?:t\.)?(?:it|test)(?:\.\w+)?\s*[("'`]|(?:async )?def test_|func Test|#\[test\]|@Test)/;
const ASSERTION = /\b(?:assert\w*|expect)\b|\.should\b|\.to[A-Z]\w*\(|\bt\.(?:Error|Fatal|is|equal|deepEqual)/;
const COMMENT = /^\s*(?:\/\/|\/\*|\*|#(?!\[))/;
const IMPORT = /^\s*(?:import\b|from \S+ import\b)|\brequire\(/;
const SILENCER =
  /(?:eslint|oxlint)-disable|biome-ignore|@ts-(?:ignore|nocheck|expect-error)|#\s*(?:noqa|type:\s*ignore|pylint:\s*disable|rubocop:disable)|\/\/\s*nolint|#!?\[allow\(|@SuppressWarnings/;
const CHECK_SCRIPT = /^\s*"(?:pre|post)?(?:test|lint|check|typecheck|type-check|build)(?::[^"]*)?"\s*:/;
const TEST_SELECTION =
  /\b(?:testMatch|testRegex|testPathIgnorePatterns|passWithNoTests|coverageThreshold|testpaths|addopts)\b|\bexclude\b.*\b(?:test|spec)/;

/** A patch's added and removed lines, without those that only moved or changed in spacing. */
function changedLines(patch: string): { added: string[]; removed: string[] } {
  const body = patch.slice(Math.max(0, patch.search(/^@@ /m))).split("\n");
  const side = (sign: string): string[] => body.filter((line) => line.startsWith(sign)).map((line) => line.slice(1));
  const normal = (line: string): string => line.replace(/\s+/g, "").replace(/[,;]$/, "");
  const without = (lines: string[], others: string[]): string[] => {
    const spare = new Map<string, number>();
    for (const other of others) spare.set(normal(other), (spare.get(normal(other)) ?? 0) + 1);
    return lines.filter((line) => {
      const left = spare.get(normal(line)) ?? 0;
      spare.set(normal(line), left - 1);
      return left <= 0;
    });
  };
  return { added: without(side("+"), side("-")), removed: without(side("-"), side("+")) };
}

function testChanges(file: FileDiff, added: string[], removed: string[]): (string | false)[] {
  if (file.status === "deleted") return ["deletes a test file"];
  if (!isTestFile(file.path)) return ["moves a test file out of the suite"];
  const code = (lines: string[]): string[] => lines.filter((line) => !COMMENT.test(line) && !IMPORT.test(line));
  const count = (lines: string[], pattern: RegExp): number => code(lines).filter((line) => pattern.test(line)).length;
  const extension = (path: string): string => path.slice(path.indexOf(".", path.lastIndexOf("/") + 1));
  return [
    file.oldPath !== undefined && extension(file.oldPath) !== extension(file.path) && "renames a test file",
    count(added, SKIP) > 0 && "skips a test",
    count(added, ONLY) > 0 && "adds `.only`",
    count(removed, TEST_CASE) > count(added, TEST_CASE) && "removes a test",
    count(removed, ASSERTION) > 0 && "removes or changes an assertion",
  ];
}

function changesOf(file: FileDiff): (string | false)[] {
  if (isSnapshot(file.path)) return [file.status !== "added" && "rewrites a snapshot"];
  if (isCheckSettings(file.path)) return ["changes the settings of the tests, the linter or the type checker"];
  if (file.binary || isProse(file.path)) return [];
  const { added, removed } = changedLines(file.patch);
  const changesSelection =
    isMixedSettings(file.path) &&
    (removed.some((line) => CHECK_SCRIPT.test(line) && !line.includes("no test specified")) ||
      [...added, ...removed].some((line) => TEST_SELECTION.test(line)));
  return [
    ...(isTestFile(file.oldPath ?? file.path) ? testChanges(file, added, removed) : []),
    changesSelection && "changes the test or check script",
    !file.generated && added.some((line) => SILENCER.test(line)) && "silences the linter or the type checker",
  ];
}

/** The ways in which a change could make checks pass without making the code right. */
export function findWeakenings(files: readonly FileDiff[]): Weakening[] {
  return files.flatMap((file) => {
    const changes = changesOf(file).filter((change) => change !== false);
    return changes.length > 0 ? [{ file: file.path, change: changes.join(", ") }] : [];
  });
}
