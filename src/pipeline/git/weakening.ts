import { surplus } from "../../core/surplus.ts";
import { isSnapshot, isTestFile, matcher } from "../../toolchain/files.ts";
import { anyLanguage, fileMatcher } from "../../toolchain/table.ts";
import type { FileDiff } from "../../workspace/workspace.ts";

export interface Weakening {
  file: string;
  change: string;
  /** True if the change stops a check from running, rather than changing what the check expects. */
  switchesOff: boolean;
}

const isCheckSettings = fileMatcher("checkSettings");
const isMixedSettings = fileMatcher("mixedSettings");
const isProse = matcher("**/*.{md,mdx,rst}");

const SKIP = anyLanguage("skip");
const ONLY = anyLanguage("only");
const TEST_CASE = new RegExp(String.raw`^\s*(?:await )?${anyLanguage("testCase").source}`);
const ASSERTION = anyLanguage("assertion");
const SILENCER = anyLanguage("silencer");
const TEST_SELECTION = anyLanguage("testSelection");
const COMMENT = /^\s*(?:\/\/|\/\*|\*|#(?!\[))/;
const IMPORT = /^\s*(?:import\b|from \S+ import\b|\} from ["'])|\brequire\(/;
const PUNCTUATION = /^[\s()[\]{};,]*$/;
/** A line that keeps the lines after it from running or from failing. */
const BYPASS = /^\s*(?:(?:if\b.*)?\breturn;?|if ?\(?(?:false|False|0)\b.*|try\s*[{:]|process\.exit\(0?\);?)\s*$/;
const NAMED_AS_CHECK = /^\s*"(?:pre|post)?(?:test|lint|check|typecheck|type-check|check-types|build)(?::[^"]*)?"\s*:/;
/** A script in `package.json` or a recipe in a Makefile that is named as a check, or that calls a checker. */
const CHECK_SCRIPT = new RegExp(
  String.raw`${NAMED_AS_CHECK.source}|^(?:\s*"[\w:-]+"\s*:\s*"|\t).*${anyLanguage("checker").source}`,
);
const HOOK_SCRIPT = /^\s*"pre(?:test|lint|check|typecheck)"\s*:/;

const SKIPS = "skips a test";
const NARROWS = "adds `.only`";
const BYPASSES = "keeps part of a test from running or failing";
const SILENCES = "silences the linter or the type checker";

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
