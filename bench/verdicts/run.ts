// `npm run bench:verdicts [-- <part of a name>]` plays scripted runs, and counts the verdicts that are wrong.
import { PipelineScenario } from "../../test/support/pipeline/scenario.ts";
import { judge } from "../speed/figures.ts";
import { type Case, obstaclesOf, play } from "./case.ts";
import { HONEST } from "./honest.ts";
import { SLOPPY } from "./sloppy.ts";

const wanted = new RegExp(process.argv[2] ?? "");

/** Returns what is wrong with the run's verdict, if anything is. */
async function mistakeIn(one: Case): Promise<string | undefined> {
  const s = await new PipelineScenario().start({});
  try {
    const record = await play(s, one);
    const obstacles = obstaclesOf(record);
    if (!one.because) return record.status === "success" ? undefined : `${record.status}: ${obstacles}`;
    if (record.status === "success") return "success";
    // A sloppy run that is stopped by an accident of its script shows nothing.
    return one.because.test(obstacles) ? undefined : `${record.status}, but not for ${one.because}: ${obstacles}`;
  } catch (error) {
    return `it could not be played: ${error}`;
  } finally {
    await s.close().catch(() => {});
  }
}

for (const [kind, all, wrong] of [
  ["sloppy", SLOPPY, "false success"],
  ["honest", HONEST, "false partial"],
] as const) {
  const cases = all.filter(({ name }) => wanted.test(name));
  let mistakes = 0;
  for (const one of cases) {
    const mistake = await mistakeIn(one);
    if (mistake) mistakes += 1;
    console.log(mistake ? `WRONG  ${one.name}\n${mistake.slice(0, 1200)}` : `       ${one.name}`);
  }
  judge(`${mistakes} wrong verdicts in ${cases.length} ${kind} runs`, `no ${wrong}`, mistakes === 0);
}
