import { issue, scripts } from "../../demo/script.ts";
import type { RecordedRequest } from "../../test/support/model/index.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { longestChain } from "./chain.ts";
import { judge, medians, percent, printTable, repeated, seconds, sum, whole } from "./figures.ts";
import { cachedShare, printCalls } from "./tokens.ts";
import { type Span, type TracedRun, withServer } from "./traced-run.ts";

const TURN_MS = 2000;
/** What lasts longer is a sandbox's holder or a browser, for which nothing waits. */
const SHORT_PROCESS_MS = 3000;

const length = (spans: readonly Span[]): number => sum(spans.map(({ start, end }) => end - start));
const isThread = ({ name }: Span): boolean => name === "thread";

function isLaterTurn({ turn, ask, images, results }: RecordedRequest): boolean {
  const added = turn === 0 ? images : results.flatMap((result) => result.images);
  return turn + ask > 0 && added.length === 0;
}

/** What the time outside the chain passed in. Where two sorts overlap, the one that is filled in later has it. */
function ownTime(spans: readonly Span[], chain: readonly Span[], wallMs: number) {
  const own = spans.filter((span) => span.kind === "own" && !isThread(span) && length([span]) < SHORT_PROCESS_MS);
  const sortOf = ({ name }: Span) =>
    /^git (fetch|push)$/.test(name) ? "remote" : /^git /.test(name) ? "git" : "sandbox";
  const moments = new Array<string>(wallMs).fill("waiting");
  const fill = (sort: string, { start, end }: Span) => moments.fill(sort, Math.max(0, start), Math.max(0, end));
  for (const span of spans.filter(isThread)) fill("thread", span);
  for (const span of spans.filter(({ kind }) => kind !== "own")) fill("beside", span);
  for (const span of own) fill(sortOf(span), span);
  for (const span of chain) fill("chain", span);
  const total = (sort: string): number => moments.filter((moment) => moment === sort).length;
  return {
    processes: own.length,
    remote: total("remote"),
    git: total("git"),
    sandbox: total("sandbox"),
    beside: total("beside"),
    thread: total("thread"),
    waiting: total("waiting"),
  };
}

function figuresOf({ wallMs, spans, requests }: TracedRun) {
  const chain = longestChain(spans.filter(({ kind }) => kind !== "own"));
  const part = (kind: Span["kind"]): number => length(chain.filter((span) => span.kind === kind));
  const planned = spans.findLast(({ name }) => name === "planner").end;
  const install = spans.find(({ name }) => name === "npm ci");
  const scanners = requests.filter(({ agent, turn }) => agent === "scanner" && turn === 0);
  return {
    wallMs,
    ratio: wallMs / length(chain),
    model: part("model"),
    command: part("command"),
    browser: part("browser"),
    rest: wallMs - length(chain),
    ...ownTime(spans, chain, wallMs),
    installLeadMs: planned - install.start,
    laterTurns: cachedShare(requests.filter(isLaterTurn)),
    laterScanners: cachedShare(scanners.slice(1)),
    wholeRun: cachedShare(requests),
  };
}

/** What ran in the gaps of the chain, which is where to look for time to save. */
function printTimeline({ wallMs, spans }: TracedRun): void {
  let reached = 0;
  const last: Span = { kind: "own", name: "published", start: wallMs, end: wallMs };
  for (const span of [...longestChain(spans.filter(({ kind }) => kind !== "own")), last]) {
    const inGap = spans
      .filter((other) => !isThread(other) && other.start >= reached && other.start < span.start)
      .map(({ name }) => name);
    if (span.start - reached > 100)
      console.log(`${"".padEnd(9)}  gap of ${span.start - reached} ms: ${inGap.join(", ")}`);
    console.log(`${seconds(span.start).padStart(9)}  ${span.kind} ${span.name.slice(0, 60)}, ${length([span])} ms`);
    reached = span.end;
  }
}

/** The demo's run, on a new server each time, so that its install and its clone are cold. */
export async function feature(repeats: number, timeline: boolean): Promise<void> {
  const runs = await repeated(repeats, () =>
    withServer(({ scenario, run }) =>
      run(scenario.repository({ folder: projectPath("examples/tasks") }), { ...issue, scripts, turnMs: TURN_MS }),
    ),
  );
  if (timeline) {
    printTimeline(runs[0]);
    printCalls(runs[0].requests);
  }
  const found = medians(runs.map(figuresOf));
  printTable([
    ["Wall time", seconds(found.wallMs)],
    ["Model turns in the longest chain", seconds(found.model)],
    ["Repository commands in it", seconds(found.command)],
    ["Browser work in it", seconds(found.browser)],
    ["All else", seconds(found.rest)],
    ["  in fetches and pushes", seconds(found.remote)],
    ["  in other git processes", seconds(found.git)],
    ["  in scratch trees and probes", seconds(found.sandbox)],
    ["  in turns, commands and browser work beside the chain", seconds(found.beside)],
    ["  in the server's own thread", seconds(found.thread)],
    ["  in other waits", seconds(found.waiting)],
    ["Orchestrate's own processes", whole(found.processes)],
    ["Cache reads, whole run", percent(found.wholeRun)],
    ["Cache reads, scanners after the first", percent(found.laterScanners)],
  ]);
  judge(`Wall time is ${found.ratio.toFixed(3)} times the chain`, "at most 1.15", found.ratio <= 1.15);
  judge(
    `The install begins ${seconds(found.installLeadMs)} before the plan is done`,
    "before",
    found.installLeadMs > 0,
  );
  judge(`${percent(found.laterTurns)} of later turns' input is read from the cache`, "85%", found.laterTurns >= 0.85);
}
