import { appendFileSync } from "node:fs";
import { Command, Option } from "commander";
import { projectPath } from "../../test/support/server-process.ts";
import { runChaos } from "./chaos.ts";

const TAKEOVER_TARGET_MS = 30_000;

const { kills, seed, database, log } = new Command("npm run chaos --")
  .description("Kills workers at random moments and breaks a tenth of all calls, then audits every run.")
  .option("--kills <count>", "kills on each database", Number, 100)
  .option("--seed <number>", "chooses the moments and the faults", Number, 1)
  .addOption(new Option("--database <kind>", "only one of them").choices(["embedded", "postgres"]))
  .option("--log <file>", "appends the servers' logs to it")
  .parse()
  .opts();

// The servers are ended when this process exits, which a signal alone would not do.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

for (const kind of database ? [database] : ["embedded", "postgres"]) {
  const started = performance.now();
  const { lost, duplicates, overBudget, ...counts } = await runChaos({
    database: kind,
    kills,
    seed,
    entry: [projectPath("dist/cli/main.js")],
    onLog: (entry) => log && appendFileSync(log, `${JSON.stringify(entry)}\n`),
    onKill: (count) => count % 10 === 0 && console.error(`${kind}: ${count} of ${kills} kills`),
  });
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(
    `${kind}, seed ${seed}: ${counts.kills} kills and ${counts.faults} faults over ${counts.runs} runs in ${seconds} s. ` +
      `${lost.length} lost, ${duplicates.length} duplicates, ${overBudget.length} over budget, ${counts.resumed} resumed. ` +
      `The longest takeover was ${(counts.longestTakeoverMs / 1000).toFixed(1)} s.`,
  );
  const slow = counts.longestTakeoverMs > TAKEOVER_TARGET_MS ? ["A takeover took longer than the target."] : [];
  for (const problem of [...lost, ...duplicates, ...overBudget, ...slow]) {
    console.log(`- ${problem}`);
    process.exitCode = 1;
  }
}
