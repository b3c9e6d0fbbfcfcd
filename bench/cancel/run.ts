import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { call, hang, type Reply, shell } from "../../test/support/model/index.ts";
import { startPostgres } from "../../test/support/postgres.ts";
import { openShop, page } from "../../test/support/projects/index.ts";
import { type Scenario, startScenario } from "../../test/support/scenario.ts";
import { projectPath } from "../../test/support/server-process.ts";
import { shown } from "../../test/support/shown.ts";
import { descendantsNamed, isAlive } from "./processes.ts";
import { type Relay, startRelay } from "./relay.ts";

const TARGET_MS = 5000;
const GIVE_UP_MS = 60_000;
const LOOK_MS = 10;
/** A worker looks for a cancel once a second, so the trials are spread over that second. */
const SPREAD_MS = 1000;

const FILES = {
  ".github/orchestrate/pipelines/work.yml": "stages:\n  - { name: work, role: frontend }",
  "page.html": page("<script>for (;;);</script>"),
};

interface Setting {
  s: Scenario;
  relay: Relay;
  workerPid: number;
}

interface Part {
  reply: Reply;
  /** Gives a test for the end of the work, once that is under way. */
  watch(setting: Setting): (() => boolean) | undefined;
}

function watchProcesses({ workerPid }: Setting, sign: RegExp, atLeast: number): (() => boolean) | undefined {
  const pids = descendantsNamed(workerPid, sign);
  return pids.length >= atLeast ? () => !pids.some(isAlive) : undefined;
}

const PARTS: Record<string, Part> = {
  "model call": {
    reply: hang(),
    watch({ relay }) {
      const socket = relay.newest();
      return socket.destroyed ? undefined : () => socket.destroyed;
    },
  },
  command: {
    reply: shell("trap '' TERM INT; tail -f /dev/null"),
    watch: (setting) => watchProcesses(setting, /^tail$/, 1),
  },
  // With fewer processes, Chromium is still starting and has no page.
  browser: {
    reply: call("browser_open", { path: "/" }),
    watch: (setting) => watchProcesses(setting, /^(?:chrom|headless_shell)/, 5),
  },
};

async function trial(setting: Setting, { reply, watch }: Part, delayMs: number): Promise<number> {
  const { s } = setting;
  const asked = s.model.requests.length;
  s.model.script({ frontend: [reply] });
  const repo = openShop(s, { files: FILES });
  await repo.openIssue();
  await repo.comment(1, "/orchestrate run work");
  await s.until(() => s.model.requests.length > asked && watch(setting));
  await sleep(SPREAD_MS + delayMs);
  const hasEnded = watch(setting);
  if (!hasEnded) throw new Error("The work ended before it was cancelled.");

  const start = performance.now();
  const delivery = repo.comment(1, "/orchestrate cancel");
  while (!hasEnded() && performance.now() - start < GIVE_UP_MS) await sleep(LOOK_MS);
  const elapsed = performance.now() - start;
  await delivery;
  await s.idle();
  if (!shown(repo).verdict.startsWith("Cancelled"))
    throw new Error(`The run was not cancelled:\n${shown(repo).status}`);
  return Math.round(elapsed);
}

async function measure(kind: string, trials: number): Promise<void> {
  const postgres = kind === "postgres" ? await startPostgres() : undefined;
  let s: Scenario | undefined;
  const relay = await startRelay(() => s.model.url);
  try {
    const env = { DATABASE_URL: postgres?.url, ANTHROPIC_BASE_URL: relay.url };
    s = await startScenario({ entry: [projectPath("dist/cli/main.js")], role: postgres && "web", env });
    const worker = postgres ? await s.addWorker() : s.server;
    for (const [name, part] of Object.entries(PARTS)) {
      const times: number[] = [];
      for (let index = 0; index < trials; index++) {
        times.push(await trial({ s, relay, workerPid: worker.pid }, part, (index * SPREAD_MS) / trials));
      }
      const longest = Math.max(...times);
      console.log(`${kind}, ${name}: at most ${longest} ms (${times.join(", ")})`);
      if (longest > TARGET_MS) process.exitCode = 1;
    }
  } finally {
    relay.close();
    await Promise.resolve(s?.close()).finally(() => postgres?.close());
  }
}

const { database, trials } = new Command("npm run bench:cancel --")
  .addOption(new Option("--database <kind>", "only one of them").choices(["embedded", "postgres"]))
  .addOption(new Option("--trials <count>", "for each kind of work").choices(["1", "4", "20"]).default("4"))
  .parse()
  .opts();

for (const kind of database ? [database] : ["embedded", "postgres"]) await measure(kind, Number(trials));
