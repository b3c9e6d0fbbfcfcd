import {
  call,
  costing,
  cutStream,
  hang,
  httpError,
  type Reply,
  refuse,
  say,
  submit,
  write,
} from "../../test/support/model/index.ts";
import { startPostgres } from "../../test/support/postgres.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import type { ChaosOptions } from "./chaos.ts";
import { createFaults } from "./faults.ts";

interface Ending {
  /** What the model answers from the chosen turn on. Without it, the agent goes on writing, at a high cost. */
  reply?: Reply;
  /** What happens from outside once the model has been asked for that turn. */
  outside?: "cancel" | "shutdown";
  budgetUsd?: number;
  env?: Record<string, string>;
}

/** Every orderly way in which a builder's work can end early. A crash is not one of them. */
const ENDINGS: Record<string, Ending> = {
  cancel: { reply: hang(), outside: "cancel" },
  budget: { budgetUsd: 3 },
  "cut streams": { reply: cutStream() },
  shutdown: { reply: hang(), outside: "shutdown" },
  "no progress": { reply: call("read", { path: "no-such-file" }) },
  "prose for an answer": { reply: say("That should do it.") },
  "account on hold": { reply: httpError(400, { errorCode: "organization_on_hold" }) },
  refusal: { reply: refuse() },
  "time limit": { reply: hang(), env: { ORCHESTRATE_RUN_MINUTES: "0.5" } },
};

export interface EndingsResult {
  /** For each run, the ending that it met and the reason that it gave. */
  endings: string[];
  faults: number;
  /** Files that the model had told its agent to write, in replies that arrived whole. */
  edits: number;
  lostEdits: string[];
}

const FILES = { ".github/orchestrate/pipelines/notes.yml": "stages:\n  - { name: write, role: implementer }\n" };

/** Ends one run after a few edits and resumes it. The resumed agent repeats none of them, so each has to have been kept. */
async function endAndResume(s: Scenario, name: string, turns: number) {
  const { reply, outside, budgetUsd = 20, env } = ENDINGS[name];
  const written = new Map<string, string>();
  let isEnding = false;
  const writes = (turn: number) => {
    written.set(`notes/${turn}.txt`, `Note ${turn} before "${name}"\n`);
    return write(`notes/${turn}.txt`, written.get(`notes/${turn}.txt`));
  };
  s.model.script({
    implementer({ turn }) {
      if (turn < turns) return writes(turn);
      isEnding = true;
      return reply ?? costing(128_000, writes(turn));
    },
  });
  if (env) await s.restart(env);
  const [repo, logged] = [s.repository({ files: FILES }), s.logs.length];
  const endings = () => s.logs.slice(logged).filter(({ msg }) => msg === "Run ended");
  await repo.openIssue({ title: "Add notes" });
  await repo.comment(1, `/orchestrate run notes --budget ${budgetUsd}`);
  await s.until(() => isEnding || endings().length > 0);
  if (outside === "cancel") await repo.comment(1, "/orchestrate cancel");
  await (outside === "shutdown" ? s.kill("SIGTERM") : s.idle());
  const reason = endings()[0]?.reason ?? "handed back";

  s.model.script({ implementer: [write("notes/last.txt", "Resumed\n"), submit({ summary: "Done." })] });
  if (env || outside === "shutdown") await s.restart();
  if (outside !== "shutdown") await repo.comment(1, "/orchestrate resume --budget 40");
  await s.idle();
  const branch = repo.pulls.at(-1)?.branch;
  const lost = [...written].filter(([path, text]) => !branch || repo.file(branch, path) !== text);
  return { ending: `${name}: ${reason}`, edits: written.size, lost: lost.map(([path]) => `${name}: ${path}`) };
}

/** Ends that many runs early, in each way in turn, while calls are being broken. Audits the pull requests' files. */
export async function runEndings(options: Omit<ChaosOptions, "kills"> & { runs: number }): Promise<EndingsResult> {
  const { database, runs, seed, entry, onLog } = options;
  const faults = createFaults(`${seed} ${database} endings`);
  const postgres = database === "postgres" ? await startPostgres() : undefined;
  const env = { DATABASE_URL: postgres?.url, ORCHESTRATE_DAILY_BUDGET_USD: "100000" };
  const s = await startScenario({ entry, onLog, env, model: { fault: faults.model } });
  try {
    s.hub.intercept(faults.github);
    const names = Object.keys(ENDINGS);
    const outcomes = [];
    for (let run = 0; run < runs; run++) {
      outcomes.push(await endAndResume(s, names[run % names.length], 1 + Math.floor(faults.random() * 4)));
    }
    return {
      endings: outcomes.map(({ ending }) => ending),
      faults: faults.count,
      edits: outcomes.reduce((sum, { edits }) => sum + edits, 0),
      lostEdits: outcomes.flatMap(({ lost }) => lost),
    };
  } finally {
    await s.close().finally(() => postgres?.close());
  }
}
