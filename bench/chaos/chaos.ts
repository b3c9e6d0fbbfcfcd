import { startPostgres } from "../../test/support/postgres.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import type { LogEntry, ServerProcess } from "../../test/support/server-process.ts";
import { shown } from "../../test/support/shown.ts";
import { createFaults } from "./faults.ts";
import { longestTakeover, runsHeldBy } from "./takeover.ts";
import { billedUsd, duplicatesOf, hasEnded, isDone, type Job, resumeCrashed, scripts, startJob } from "./workload.ts";

export interface ChaosOptions {
  database: "embedded" | "postgres";
  kills: number;
  seed: number;
  /** Node's arguments for the command line, when it is not to run from its sources. */
  entry?: string[];
  onKill?(count: number): void;
  onLog?(entry: LogEntry): void;
}

export interface ChaosResult {
  runs: number;
  kills: number;
  faults: number;
  /** How often three crashes in a row ended a run, as they should, and it was resumed. */
  resumed: number;
  /** From a kill until another process had taken a run that the dead one held. */
  longestTakeoverMs: number;
  lost: string[];
  duplicates: string[];
  overBudget: string[];
}

const WORKERS = 3;
/** A kill comes after up to this many of the moments just before or after a call to GitHub or the model. */
const LONGEST_GAP = { embedded: 100, postgres: 70 };
const RUNS_AT_ONCE = { embedded: 1, postgres: 4 };

/** Kills workers and breaks calls while runs are working, then audits what GitHub and the model have seen. */
export async function runChaos({ database, kills, seed, entry, onKill, onLog }: ChaosOptions): Promise<ChaosResult> {
  const faults = createFaults(`${seed} ${database}`);
  const { random } = faults;
  const tally = { kills: 0, resumed: 0 };
  const postgres = database === "postgres" ? await startPostgres() : undefined;
  const s = await startScenario({
    entry,
    onLog,
    scripts: scripts(),
    model: { fault: faults.model },
    role: postgres ? "web" : undefined,
    env: { DATABASE_URL: postgres?.url, ORCHESTRATE_DAILY_BUDGET_USD: "100000" },
  });
  try {
    s.hub.intercept(faults.github);
    const workers = postgres ? await Promise.all(Array.from({ length: WORKERS }, () => s.addWorker())) : [s.server];
    const replace = async (worker: ServerProcess) => {
      await worker.kill();
      workers[workers.indexOf(worker)] = postgres ? await s.addWorker() : await restartOnItsPort(s);
    };

    const jobs: Job[] = [];
    const deaths = new Map<ServerProcess, number>();
    while (tally.kills < kills) {
      let victim: ServerProcess | undefined;
      let left = 1 + Math.floor(random() * LONGEST_GAP[database]);
      const choice = random();
      faults.onCall = () => {
        if (victim || --left > 0) return;
        // The death of an idle worker would show nothing.
        const busy = workers.filter((worker) => runsHeldBy(worker).length > 0);
        victim = busy[Math.floor(choice * busy.length)];
        victim?.kill();
        if (victim) deaths.set(victim, Date.now());
      };
      await s.until(async () => {
        tally.resumed += await resumeCrashed(s, jobs);
        if (!victim && jobs.filter((job) => !hasEnded(job)).length < RUNS_AT_ONCE[database])
          jobs.push(await startJob(s, jobs.length + 1));
        return victim;
      });
      await replace(victim);
      tally.kills += 1;
      onKill?.(tally.kills);
    }

    faults.isOn = false;
    // A request to resend a missed delivery may itself have been broken, and the next is due only minutes later.
    if (!postgres) await s.server.stop().then(() => restartOnItsPort(s));
    // Whatever the kills have left must not be in the way of new work.
    jobs.push(await startJob(s, jobs.length + 1));
    await s.until(async () => {
      tally.resumed += await resumeCrashed(s, jobs);
      return jobs.every(hasEnded);
    });
    await s.idle();
    const longestTakeoverMs = longestTakeover(deaths, s.logs);
    return { ...tally, faults: faults.count, runs: jobs.length, longestTakeoverMs, ...audit(s, jobs) };
  } finally {
    await s.close().finally(() => postgres?.close());
  }
}

/** GitHub goes on sending to the same address, and what it sends meanwhile is missed. */
async function restartOnItsPort(s: Scenario): Promise<ServerProcess> {
  s.server = await s.launch([], { PORT: new URL(s.server.url).port }).listening();
  return s.server;
}

function audit(s: Scenario, jobs: readonly Job[]): Pick<ChaosResult, "lost" | "duplicates" | "overBudget"> {
  return {
    lost: jobs.filter((job) => !isDone(job)).map(({ title, repo }) => `${title}: ${shown(repo).status.slice(0, 600)}`),
    duplicates: jobs.flatMap(duplicatesOf),
    overBudget: jobs.flatMap((job) => {
      const billed = billedUsd(job, s.model.requests);
      return billed > job.budgetUsd ? [`${job.title}: $${billed.toFixed(3)} of $${job.budgetUsd}`] : [];
    }),
  };
}
