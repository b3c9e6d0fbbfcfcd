import { posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { type Coverage, mergeRuns, SUITE_SEPARATOR, type TestCase, type TestReport } from "./report.ts";

/** A line of the log that the files in runner-hooks/ write. The repository's code can write to it too. */
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["start", "end", "coverage-start"]), run: z.string() }),
  z.object({
    type: z.literal("test"),
    run: z.string(),
    file: z.string().nullish(),
    titles: z.array(z.string()),
    status: z.enum(["passed", "failed", "skipped"]),
    message: z.string().optional(),
  }),
  z.object({ type: z.literal("load-failure"), file: z.string(), message: z.string() }),
  z.object({
    type: z.literal("coverage"),
    run: z.string(),
    files: z.record(z.string(), z.record(z.string(), z.number())),
  }),
]);
type RunnerEvent = z.infer<typeof eventSchema>;

function parseEvent(line: string): RunnerEvent | undefined {
  try {
    return eventSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** Text without colour codes, and with paths from the repository's root. */
export function withoutRoot(text: string, root: string): string {
  const escaped = root.replace(/[^\w/]/g, "\\$&");
  return stripVTControlCharacters(text).replace(new RegExp(`(?:file://|(?<![\\w./-]))${escaped}/`, "g"), "");
}

function fromRoot(file: string, root: string): string {
  const path = file.startsWith("file://") ? decodeURIComponent(new URL(file).pathname) : file;
  return posix.isAbsolute(path) ? posix.relative(root, path) || "." : path;
}

function allClosed(events: RunnerEvent[], opening: RunnerEvent["type"], closing: RunnerEvent["type"]): boolean {
  const runsOf = (type: string): string[] =>
    events.flatMap((event) => (event.type === type && "run" in event ? event.run : []));
  const closed = new Set(runsOf(closing));
  return runsOf(opening).every((run) => closed.has(run));
}

/** Undefined unless every process that began to measure also finished, and the tests' own files were seen to run. */
function coverageOf(events: RunnerEvent[], tests: TestCase[], root: string): Coverage | undefined {
  const coverage: Coverage = new Map();
  for (const [path, lines] of events.flatMap((event) =>
    event.type === "coverage" ? Object.entries(event.files) : [],
  )) {
    const file = fromRoot(path, root);
    const hits = coverage.get(file) ?? new Map<number, number>();
    for (const [line, count] of Object.entries(lines)) hits.set(Number(line), (hits.get(Number(line)) ?? 0) + count);
    coverage.set(file, hits);
  }
  const sawTests = tests.every(
    ({ file, status }) => status !== "passed" || !file || !/\.(\w*[jt]sx?|py|go)$/.test(file) || coverage.has(file),
  );
  return coverage.size > 0 && sawTests && allClosed(events, "coverage-start", "coverage") ? coverage : undefined;
}

/** What the runners logged. Undefined when none started. */
export function readEvents(log: string, root: string): TestReport | undefined {
  const parsed = log.split("\n").filter(Boolean).map(parseEvent);
  const events = parsed.filter((event) => event !== undefined);
  if (!events.some((event) => event.type === "start")) return undefined;
  const runs = new Map<string, TestCase[]>();
  const loadFailures = new Map<string, string>();
  for (const event of events) {
    if (event.type === "load-failure") loadFailures.set(fromRoot(event.file, root), withoutRoot(event.message, root));
    if (event.type !== "test") continue;
    if (!runs.has(event.run)) runs.set(event.run, []);
    runs.get(event.run)?.push({
      ...(event.file && { file: fromRoot(event.file, root) }),
      name: withoutRoot(event.titles.join(SUITE_SEPARATOR), root),
      status: event.status,
      ...(event.message && { message: withoutRoot(event.message, root) }),
    });
  }
  const tests = mergeRuns([...runs.values()]);
  const complete = events.length === parsed.length && allClosed(events, "start", "end");
  const coverage = complete ? coverageOf(events, tests, root) : undefined;
  return {
    tests,
    loadFailures: [...loadFailures].map(([file, message]) => ({ file, message })),
    complete,
    ...(coverage && { coverage }),
  };
}
