import { appendFileSync } from "node:fs";
import { Command, Option } from "commander";
import { projectPath } from "../../test/support/server-process.ts";
import { runChaos } from "./chaos.ts";
import { runEndings } from "./endings.ts";

const TAKEOVER_TARGET_MS = 30_000;

const { kills, endings, seed, database, log } = new Command("npm run chaos --")
  .description("Kills workers, ends runs early and breaks a tenth of all calls, then audits every run.")
  .option("--kills <count>", "kills on each database", Number, 100)
  .option("--endings <count>", "runs on each database that are cancelled or meet a limit, and are resumed", Number, 9)
  .option("--seed <number>", "chooses the moments and the faults", Number, 1)
  .addOption(new Option("--database <kind>", "only one of them").choices(["embedded", "postgres"]))
  .option("--log <file>", "appends the servers' logs to it")
  .parse()
  .opts();

// The servers are ended when this process exits, which a signal alone would not do.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

for (const kind of database ? [database] : ["embedded", "postgres"]) {
  const started = performance.now();
  const onLog = (entry) => log && appendFileSync(log, `${JSON.stringify(entry)}\n`);
  const common = { database: kind, seed, entry: [projectPath("dist/cli/main.js")], onLog };
  const { lost, duplicates, overBudget, ...counts } = await runChaos({
    ...common,
    kills,
    onKill: (count) => count % 10 === 0 && console.error(`${kind}: ${count} of ${kills} kills`),
  });
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(
    `${kind}, seed ${seed}: ${counts.kills} kills and ${counts.faults} faults over ${counts.runs} runs in ${seconds} s. ` +
      `${lost.length} lost, ${duplicates.length} duplicates, ${overBudget.length} over budget, ${counts.resumed} resumed. ` +
      `The longest takeover was ${(counts.longestTakeoverMs / 1000).toFixed(1)} s.`,
  );
  const ended = await runEndings({ ...common, runs: endings });
  console.log(
    `${kind}, seed ${seed}: ${endings} early endings and ${ended.faults} faults. ` +
      `${ended.lostEdits.length} of ${ended.edits} edits lost. The endings: ${[...new Set(ended.endings)].join("; ")}.`,
  );
  const slow = counts.longestTakeoverMs > TAKEOVER_TARGET_MS ? ["A takeover took longer than the target."] : [];
  for (const problem of [...lost, ...duplicates, ...overBudget, ...ended.lostEdits, ...slow]) {
    console.log(`- ${problem}`);
    process.exitCode = 1;
  }
}
