import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { hasEnded, type RunRecord, runStatusSchema } from "../core/run-record.ts";
import type { Store } from "../store/open.ts";
import { countRuns, totalSpend } from "../store/sql/runs.ts";

export interface Metrics {
  /** Times the stages that ended between two checkpoints. */
  checkpoint(before: RunRecord, after: RunRecord): void;
  runEnded(record: RunRecord): void;
  read(): Promise<{ contentType: string; text: string }>;
}

const STAGE_SECONDS = [1, 5, 15, 30, 60, 120, 300, 600, 1200, 2400, 4800];

/** No metric label comes from a repository: its names would leak, and their number has no limit. */
export function createMetrics(store: Pick<Store, "database" | "queues">): Metrics {
  const own = new Registry();
  const registers = [own];
  const ended = new Counter({
    name: "orchestrate_runs_ended_total",
    help: "Runs that this process carried to an end",
    labelNames: ["status"],
    registers,
  });
  // A series that appears with its first event hides that event from `increase()`.
  for (const status of runStatusSchema.options.filter(hasEnded)) ended.inc({ status }, 0);
  const stages = new Histogram({
    name: "orchestrate_stage_duration_seconds",
    help: "How long the stages took that ended in this process",
    labelNames: ["kind", "status"],
    buckets: STAGE_SECONDS,
    registers,
  });
  let runtime: Registry | undefined;
  return {
    checkpoint(before, after): void {
      for (const { name, kind, status, startedAt, endedAt } of after.stages) {
        const isNew = endedAt !== before.stages.find((stage) => stage.name === name)?.endedAt;
        if (!isNew || !startedAt || !endedAt || !["passed", "partial", "failed"].includes(status)) continue;
        stages.observe({ kind, status }, Math.max(Date.parse(endedAt) - Date.parse(startedAt), 0) / 1000);
      }
    },
    runEnded: ({ status }) => ended.inc({ status }),
    async read(): Promise<{ contentType: string; text: string }> {
      runtime ??= watchProcess();
      const all = Registry.merge([own, await readShared(store), runtime]);
      return { contentType: all.contentType, text: await all.metrics() };
    },
  };
}

/** Starts the process metrics. The first scrape calls this, since they sample the event loop from then on. */
function watchProcess(): Registry {
  const register = new Registry();
  collectDefaultMetrics({ register });
  // These are gauges with a counter's name, which `promtool check metrics` refuses.
  for (const name of ["handles", "requests", "resources"]) register.removeSingleMetric(`nodejs_active_${name}_total`);
  return register;
}

/** The metrics from the database, which are the same in every process. They are left out while it is down. */
async function readShared({ database, queues }: Pick<Store, "database" | "queues">): Promise<Registry> {
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers });
  const read = await Promise.all([queues.backlog(), countRuns(database), totalSpend(database)]).catch(() => undefined);
  gauge("orchestrate_database_up", "Whether the database answered this scrape").set(read ? 1 : 0);
  if (!read) return registry;
  const [backlog, counts, spend] = read;
  const jobs = gauge("orchestrate_queue_jobs", "Jobs that are waiting or under way", "queue");
  for (const [queue, count] of Object.entries(backlog)) jobs.set({ queue }, count);
  const runs = gauge("orchestrate_runs", "Runs in the database", "status");
  for (const status of runStatusSchema.options) runs.set({ status }, counts[status] ?? 0);
  gauge("orchestrate_spend_today_usd", "Model spend since midnight UTC").set(spend.todayUsd);
  new Counter({ name: "orchestrate_spend_usd_total", help: "All model spend", registers }).inc(spend.allUsd);
  return registry;
}
