import { createHmac, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { edit, submit } from "../../test/support/model/index.ts";
import { startPostgres } from "../../test/support/postgres.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { plans, shown } from "../../test/support/shop.ts";

const DELIVERIES = 1000;
const PER_SECOND = 100;
const RUNS_IN_A_ROW = 50;
/** Enough to keep the worker busy for as long as the deliveries last. */
const BACKGROUND_RUNS = 12;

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

async function memory(s: Scenario): Promise<string> {
  const idle = memoryMb(s);
  const readings: number[] = [];
  for (let run = 1; run <= RUNS_IN_A_ROW; run++) {
    const repo = await startRun(s);
    await s.idle();
    if (!shown(repo).verdict.startsWith("Success"))
      throw new Error(`Run ${run} did not succeed:\n${shown(repo).status}`);
    if (run % 10 === 0) readings.push(memoryMb(s));
  }
  return `${idle} MB after the start, and after every tenth of ${RUNS_IN_A_ROW} runs ${readings.join(", ")} MB`;
}

/** Sends on a fixed schedule, however slow the answers are, and times each from when it was due. */
async function deliveries(s: Scenario): Promise<string> {
  const repo = s.repository();
  await repo.openIssue({ title: "A busy thread", body: "" });
  await repo.comment(1, "/orchestrate status", { by: "outsider" });
  await s.idle();
  const sample = JSON.parse(s.hub.deliveries.findLast(({ body }) => body.includes("/orchestrate status")).body);
  for (let run = 0; run < BACKGROUND_RUNS; run++) await startRun(s);

  const guids = Array.from({ length: DELIVERIES }, () => randomUUID());
  const start = performance.now();
  const times = await Promise.all(
    guids.map(async (guid, index) => {
      const due = start + (index * 1000) / PER_SECOND;
      await sleep(due - performance.now());
      const body = JSON.stringify({ ...sample, comment: { ...sample.comment, id: 9_000_000 + index } });
      const signature = createHmac("sha256", s.hub.env.WEBHOOK_SECRET).update(body).digest("hex");
      const headers = {
        "content-type": "application/json",
        "x-github-delivery": guid,
        "x-github-event": "issue_comment",
        "x-hub-signature-256": `sha256=${signature}`,
      };
      const response = await fetch(`${s.server.url}/api/github/webhooks`, { method: "POST", headers, body });
      await response.text();
      return performance.now() - due;
    }),
  );
  const { backlog } = await (await fetch(`${s.server.url}/readyz`)).json();
  await s.idle();
  const handled = new Set(s.logs.filter(({ msg }) => msg === "Event handled").map(({ event }) => event));
  const at = (share: number) => Math.round(times.toSorted((a, b) => a - b)[Math.ceil(share * DELIVERIES) - 1]);
  return (
    `${guids.filter((guid) => handled.has(guid)).length} of ${DELIVERIES} stored and handled; answered in ${at(0.5)} ms ` +
    `at the median and ${at(0.99)} ms at p99, with ${backlog.runs} runs still to finish at the end`
  );
}

const PARTS = { deliveries, memory };
const { database, part } = new Command("npm run bench:server --")
  .addOption(new Option("--database <kind>", "only one of them").choices(["embedded", "postgres"]))
  .addOption(new Option("--part <name>", "only one of them").choices(Object.keys(PARTS)))
  .parse()
  .opts();

for (const kind of database ? [database] : ["embedded", "postgres"]) {
  for (const name of part ? [part] : Object.keys(PARTS)) {
    const postgres = kind === "postgres" ? await startPostgres() : undefined;
    const entry = [projectPath("dist/cli/main.js")];
    const s = await startScenario({
      entry,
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
