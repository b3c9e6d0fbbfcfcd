import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { StandInRepository } from "../../test/support/github/stand-in.ts";
import type { RecordedRequest, Script } from "../../test/support/model/index.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import { projectPath } from "../../test/support/server-process.ts";

/** Times are milliseconds since the run was asked for. `own` is Orchestrate's: a process such as git, or its `thread`. */
export interface Span {
  kind: "model" | "command" | "browser" | "own";
  name: string;
  start: number;
  end: number;
}

export interface TracedRun {
  /** From the command's delivery until the result is published. */
  wallMs: number;
  spans: Span[];
  requests: RecordedRequest[];
  /** The longest time in which the server's log said nothing. */
  silenceMs: number;
}

export interface Order {
  title: string;
  body?: string;
  /** With these, the command is given on a pull request that adds them, and not on an issue. */
  pull?: Record<string, string>;
  /** After `/orchestrate`. */
  words?: string;
  scripts: Record<string, Script>;
  /** The status that the run has to end with. */
  ends?: string;
  /** How long the model takes for each reply. */
  turnMs?: number;
}

export interface Bench {
  scenario: Scenario;
  run(repo: StandInRepository, order: Order): Promise<TracedRun>;
}

/**
 * The built server between the stand-ins. With a checkout's `root` it is not traced, and leaves only the model's spans.
 */
export async function withServer<T>(work: (bench: Bench) => Promise<T>, root?: string): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), "orchestrate-bench-"));
  const traceFile = join(dir, "trace.jsonl");
  let turns: Span[] = [];
  let turnMs = 0;
  let heard: number[] = [];
  let ended = { at: 0, status: "" };
  const scenario = await startScenario({
    entry: root
      ? [join(root, "dist/cli/main.js")]
      : ["--import", projectPath("bench/speed/trace.mjs"), projectPath("dist/cli/main.js")],
    env: { BENCH_TRACE: traceFile },
    model: {
      profiles: root ? pathToFileURL(join(root, "agents/")) : undefined,
      latencyMs({ agent }) {
        turns.push({ kind: "model", name: agent, start: Date.now(), end: Date.now() + turnMs });
        return turnMs;
      },
    },
    onLog({ msg, status }) {
      heard.push(Date.now());
      if (msg === "Run ended") ended = { at: Date.now(), status: String(status) };
    },
  });

  const run: Bench["run"] = async (repo, order) => {
    const { title, body = "", pull, words = "", scripts, ends = "success" } = order;
    turnMs = order.turnMs ?? 0;
    scenario.model.script(scripts);
    const { number } = await (pull
      ? repo.openPull({ title, body, branch: "work", files: pull })
      : repo.openIssue({ title, body }));
    await scenario.idle();
    scenario.model.requests.length = 0;
    turns = [];
    writeFileSync(traceFile, "");
    const asked = Date.now();
    heard = [asked];
    await repo.comment(number, `/orchestrate ${words}`.trim());
    // Asking the server whether it is idle would take some of its time.
    await scenario.until(() => ended.at > asked);
    await scenario.idle();
    if (ended.status !== ends) throw new Error(`"${title}" ended otherwise:\n${repo.botComments(number).at(-1)?.body}`);
    const lines = readFileSync(traceFile, "utf8").split("\n").filter(Boolean);
    const spans = [...turns, ...lines.map((line): Span => JSON.parse(line))]
      .map((span) => ({ ...span, start: span.start - asked, end: span.end - asked }))
      .sort((a, b) => a.start - b.start);
    const silenceMs = Math.max(...heard.slice(1).map((at, index) => at - heard[index]));
    return { wallMs: ended.at - asked, spans, requests: [...scenario.model.requests], silenceMs };
  };
  try {
    return await work({ scenario, run });
  } finally {
    await scenario.close().finally(() => rmSync(dir, { recursive: true }));
  }
}
