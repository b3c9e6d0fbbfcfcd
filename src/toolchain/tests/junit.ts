import { posix } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { withoutRoot } from "./events.ts";
import { SUITE_SEPARATOR, type TestCase, type TestReport } from "./report.ts";

const MESSAGE_LENGTH = 4000;

/** Runners copy colour codes and other control characters into their reports, and XML allows none of them. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n\r]|&#(?:x0*(?:[0-8bcef]|1[\da-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));/giu;

function childrenOf(element: XmlElement, ...names: string[]): XmlElement[] {
  return element.children.filter((child) => child instanceof XmlElement).filter(({ name }) => names.includes(name));
}

function casesOf(element: XmlElement, suite: Record<string, string>): { test: XmlElement; suite: typeof suite }[] {
  if (element.name === "testcase") return [{ test: element, suite }];
  const inner = element.name === "testsuite" ? { ...suite, ...element.attributes } : suite;
  return childrenOf(element, "testsuites", "testsuite", "testcase").flatMap((child) => casesOf(child, inner));
}

/** One JUnit XML file of a command that ran in `directory`. A file that is not XML, or was cut off, is incomplete. */
export function readJunit(content: Uint8Array, root: string, directory: string): TestReport {
  const report: TestReport = { tests: [], loadFailures: [], complete: true };
  let top: XmlElement | null;
  try {
    const text = withoutRoot(legacyHookDecode(content), posix.join(root, directory).replace(/\/$/, ""));
    top = parseXml(text.replace(CONTROL_CHARACTERS, "").trimStart(), { ignoreUndefinedEntities: true }).root;
  } catch {
    return { ...report, complete: false };
  }
  for (const { test, suite } of top ? casesOf(top, {}) : []) {
    const { name = "", classname = suite.name, file: written = suite.file, status } = test.attributes;
    const file = written && withoutRoot(posix.resolve(root, directory, written), root);
    const [problem] = childrenOf(test, "failure", "error");
    const message = [problem?.attributes.message, problem?.text.trim()]
      .filter(Boolean)
      .join("\n")
      .slice(0, MESSAGE_LENGTH);
    const skipped = childrenOf(test, "skipped").length > 0 || /^(notrun|disabled|skipped)$/.test(status ?? "");
    const outcome: TestCase["status"] = problem ? "failed" : skipped ? "skipped" : "passed";
    const titles = [...new Set([classname, name])].filter(Boolean);
    if (problem?.attributes.message === "collection failure") report.loadFailures.push({ file: file || name, message });
    else
      report.tests.push({
        ...(file && { file }),
        name: titles.join(SUITE_SEPARATOR),
        status: outcome,
        ...(message && { message }),
      });
  }
  return report;
}
