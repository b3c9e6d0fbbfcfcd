import { testEvidenceOf } from "../../core/criteria.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { count, present } from "../format.ts";
import { skippedChecks } from "../stage-facts.ts";
import { code, join, type Line, line } from "./line.ts";

/** A stage's note counts as a gap unless it is known to change nothing, so a new kind of note is never hidden. */
const HARMLESS = [
  /The sandbox blocked .* so the page may look different/,
  /Chromium ran without its own sandbox/,
  /Some ranges are approximate/,
  /minor findings .* are not listed/,
  /of which \d+ are shown whole/,
  /were not raised again/,
  /^An agent did not finish|^The agent was stopped before it had finished/,
  /The debug agent found no root cause/,
  /^The lead took \w+ for fixed/,
  /^Skipped .*: (?:The repository has no UI|The change has nothing to see|Nothing was changed)\.$/,
];

/** How an agent says that it left something unchecked. */
const ADMISSION =
  /\b(?:(?:could|did|have|has|was|were|is|are|can) ?n[o'’]t|can['’]t|unable to|not able to|no way to|never|without|skipp?(?:ed|ing)) (?:\w+ ){0,3}?(?:test|ran|run|check|verif|confirm|tr[yi]|reproduc|exercis)|\b(?:I|we) (?:could|did|can) ?n?[o'’]t see|\bun(?:tested|verified|checked)\b|^not (?:\w+ )?(?:tested|verified|checked|run)\b/i;

/** Whatever was not checked, as code recorded it or as an agent admitted it. */
export function gaps(record: RunRecord): Line[] {
  const { stages, task } = record;
  const blocked = stages.filter(({ status, kind }) => status === "blocked" && factsOf(kind).givesVerdict);
  const names = blocked.map(({ name }) => name);
  const tests = testEvidenceOf(record);
  return present([
    ...skippedChecks(record)
      .filter((text) => !isHarmless(text))
      .map((text) => line`${text}`),
    names.length && line`The run stopped before ${join(names, ", ")}.`,
    ...stages.flatMap((stage) => stageGaps(stage, record)),
    tests && !tests.uncovered && line`Which changed lines the tests run: their runner gave no coverage.`,
    ...task.images.map(({ name, missing }) => missing && line`The agents did not see ${name}: ${missing}`),
    ...(task.files ?? []).map(
      ({ name, text, missing }) => missing && line`The agents did not read ${text && line`all of `}${name}: ${missing}`,
    ),
  ]);
}

/** The notes that change nothing about what the run shows. */
export function notices(record: RunRecord): string[] {
  const ofStages = record.stages.flatMap(({ name, notes }) =>
    notes.filter(isHarmless).map((note) => `${name}: ${note}`),
  );
  return [...record.notes, ...ofStages, ...skippedChecks(record).filter(isHarmless)];
}

function isHarmless(note: string): boolean {
  return HARMLESS.some((words) => words.test(note));
}

function stageGaps(stage: StageRecord, { answer, plan }: RunRecord): Line[] {
  const { name, kind, status, notes, summary = "", criteria, swarm } = stage;
  // The plan's own criteria have rows in the table.
  const unwalked = criteria.filter(
    (it) =>
      (it.reported?.status ?? it.status) === "not-checked" &&
      status !== "running" &&
      !plan?.criteria.includes(it.criterion),
  );
  const skipped = swarm?.scopes.filter(({ status }) => status === "scanner_skipped").length;
  // An agent's summary is folded or cut short, so its admissions are taken out. The plan is about what is yet to be done.
  const sentences =
    !factsOf(kind).plans && kind !== "reproduce" && summary !== answer ? summary.split(/(?<=[.!?])\s+|\n/) : [];
  return present([
    ...notes.filter((note) => !isHarmless(note)).map((note) => line`${name}: ${note}`),
    ...unwalked.map(
      ({ criterion, reported, note }) => line`${name} did not check “${criterion}” ${reported?.note ?? note}`,
    ),
    ...sentences.filter((it) => ADMISSION.test(it)).map((it) => line`${name}, in the agent's words: “${it}”`),
    skipped && line`${name}: ${count(skipped, "scanner")} skipped`,
    swarm?.unreadFiles.length && line`${name}: nobody read ${join(swarm.unreadFiles.map(code), ", ")}`,
  ]);
}
