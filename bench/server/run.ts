import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { edit, submit } from "../../test/support/model/index.ts";
import { startPostgres } from "../../test/support/postgres.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import { plans } from "../../test/support/scripts/index.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { shown } from "../../test/support/shown.ts";
import type { Answer, Burst } from "./send.ts";

const DELIVERIES = 1000;
const PER_SECOND = 100;
const SETTLING_MS = 15_000;
const RUNS_IN_A_ROW = 50;
/** Enough to keep the worker busy for as long as the deliveries last. */
const BACKGROUND_RUNS = 24;

const scripts = {
  planner: plans({ size: "trivial", backend: undefined, other: "Correct the typo." }),
  implementer: [edit("README.md", "Welcom ", "Welcome "), submit({ summary: "Corrected." })],
};

function memoryMb(s: Scenario): number {
  return Math.round(
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${s.server.pid}/smaps_rollup`, "utf8"))[1]) / 1024,
  );
}

async function startRun(s: Scenario) {
  const repo = s.repository();
  await repo.openIssue({ title: "Correct the typo", body: "It is in the README." });
  await repo.comment(1, "/orchestrate");
  return repo;
}

async function idle(s: Scenario): Promise<string> {
  await sleep(SETTLING_MS);
  return `${memoryMb(s)} MB, ${SETTLING_MS / 1000} s after the start`;
}

async function memory(s: Scenario): Promise<string> {
  const readings: number[] = [];
  for (let run = 1; run <= RUNS_IN_A_ROW; run++) {
    const repo = await startRun(s);
    await s.idle();
    if (!shown(repo).verdict.startsWith("Success"))
      throw new Error(`Run ${run} did not succeed:\n${shown(repo).status}`);
    if (run % 10 === 0) readings.push(memoryMb(s));
  }
  return `after every tenth of ${RUNS_IN_A_ROW} runs ${readings.join(", ")} MB`;
}

async function deliveries(s: Scenario): Promise<string> {
  const sender = fork(projectPath("bench/server/send.ts"));
  // A process's first run loads libraries, and nothing is answered meanwhile.
  await startRun(s);
  const repo = s.repository();
  await repo.openIssue({ title: "A busy thread", body: "" });
  await repo.comment(1, "/orchestrate status", { by: "outsider" });
  await s.idle();
  const sample = JSON.parse(s.hub.deliveries.findLast(({ body }) => body.includes("/orchestrate status")).body);
  for (let run = 0; run < BACKGROUND_RUNS; run++) await startRun(s);

  const burst: Burst = {
    url: `${s.server.url}/api/github/webhooks`,
    secret: s.hub.env.WEBHOOK_SECRET,
    perSecond: PER_SECOND,
    deliveries: Array.from({ length: DELIVERIES }, (_unused, index) => ({
      guid: randomUUID(),
      body: JSON.stringify({ ...sample, comment: { ...sample.comment, id: 9_000_000 + index } }),
    })),
  };
  sender.send(burst);
  const [answers]: Answer[][] = await once(sender, "message");
  const { backlog } = await (await fetch(`${s.server.url}/readyz`)).json();
  if (backlog.runs === 0) throw new Error("The runs ended before the deliveries did");
  await s.idle();
  const handled = new Set(s.logs.filter(({ msg }) => msg === "Event handled").map(({ event }) => event));
  const stored = burst.deliveries.filter(({ guid }, index) => answers[index].status === 202 && handled.has(guid));
  const times = answers.map(({ ms }) => ms).sort((a, b) => a - b);
  const at = (share: number) => Math.round(times[Math.ceil(share * DELIVERIES) - 1]);
  return (
    `${stored.length} of ${DELIVERIES} stored and handled; answered in ${at(0.5)} ms at the median, ${at(0.99)} ms at ` +
    `p99 and ${at(1)} ms at most, with ${backlog.runs} runs still to finish at the end`
  );
}

const PARTS = { deliveries, idle, memory };
const { database, part } = new Command("npm run bench:server --")
  .addOption(new Option("--database <kind>", "only one of them").choices(["embedded", "postgres"]))
  .addOption(new Option("--part <name>", "only one of them").choices(Object.keys(PARTS)))
  .parse()
  .opts();

// The terminal's signal does not reach the server, which is ended when this process exits.
process.once("SIGINT", () => process.exit(130));

for (const kind of database ? [database] : ["embedded", "postgres"]) {
  for (const name of part ? [part] : Object.keys(PARTS)) {
    const postgres = kind === "postgres" ? await startPostgres() : undefined;
    const entry = [projectPath("dist/cli/main.js")];
    const s = await startScenario({
      entry,
      // As for any service, since Linux shares the cores out by session.
      through: ["setsid"],
      scripts,
      model: { keepRequests: false },
      env: { DATABASE_URL: postgres?.url },
    });
    try {
      console.log(`${kind}, ${name}: ${await PARTS[name](s)}`);
    } finally {
      await s.close().finally(() => postgres?.close());
    }
  }
}
