import type { RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { count, elapsed, oneLine, present, shorten } from "../format.ts";
import { fixRounds, hasBegun, judgedCommit, roundResult, STAGE_MARKS, stageDetail } from "../stage-facts.ts";
import { type StageGraph, stageGraph } from "../stage-graph.ts";
import { commitLink, fold, section } from "./elements.ts";
import { fence } from "./escape.ts";
import type { Writer } from "./fit.ts";

/** One line when each stage follows another, a diagram when the pipeline branches. */
export function stageChain(record: RunRecord, write: Writer): string {
  const graph = stageGraph(record.stages);
  if (graph.branches) return diagram(record.stages, graph);
  return write.each(graph.levels.flat(), (stage) => chainLink(stage, write)).join(" → ");
}

function chainLink(stage: StageRecord, write: Writer): string {
  const name = write.line(stage.name);
  if (stage.status === "pending") return name;
  if (stage.status === "passed") return `${name}&nbsp;${STAGE_MARKS.passed}`;
  return hasBegun(stage) ? `**${name}&nbsp;(${stage.status})**` : `${name}&nbsp;(${stage.status})`;
}

const OUTLINES: Readonly<Record<string, string>> = {
  passed: "stroke:#2da44e,stroke-width:2px",
  running: "stroke:#0969da,stroke-width:3px",
  partial: "stroke:#bf8700,stroke-width:3px",
  failed: "stroke:#cf222e,stroke-width:3px",
  idle: "stroke:#8c959f,stroke-dasharray:4",
};

function diagram(stages: readonly StageRecord[], graph: StageGraph): string {
  const id = (stage: StageRecord): string => `s${stages.indexOf(stage)}`;
  // Mermaid has its own markup, with images and links, so a label keeps only what cannot be any of it.
  const label = (stage: StageRecord): string => shorten(oneLine(stage.name), 40).replaceAll(/[^\p{L}\p{N} _…-]/gu, " ");
  const lines = [
    "flowchart LR",
    ...stages.map((it) => `  ${id(it)}["${label(it)}: ${it.status}"]:::${hasBegun(it) ? it.status : "idle"}`),
    ...graph.edges.map(([from, to]) => `  ${id(from)} --> ${id(to)}`),
    ...Object.entries(OUTLINES).map(([name, style]) => `  classDef ${name} ${style}`),
  ];
  return fence(lines.join("\n"), "mermaid");
}

/** The commit that a result is about, and whether the head has moved on since. */
function checkedCommit(commit: string, { git }: RunRecord, write: Writer): string {
  return commitLink(commit, write.view) + (git.head && commit !== git.head ? ", before the latest commit" : "");
}

export function judgedOn(stage: StageRecord, record: RunRecord, write: Writer): string {
  const judged = judgedCommit(stage);
  return judged ? `judged at ${checkedCommit(judged, record, write)}` : "";
}

export function stageTable(record: RunRecord, write: Writer): string {
  const row = (stage: StageRecord): string[] => {
    const judged = judgedCommit(stage);
    const checked = hasBegun(stage) && stage.commit !== judged && stage.commit;
    const commits = [checked && commitLink(checked, write.view), judged && `judged ${commitLink(judged, write.view)}`];
    const detail = write.line(stageDetail(stage));
    return [
      write.line(stage.name),
      stage.status,
      detail,
      present(commits).join(", "),
      elapsed(stage).replaceAll(" ", "&nbsp;"),
    ];
  };
  const summaries = record.stages.filter((it) => it.summary && factsOf(it.kind).quotesAgent);
  return fold("Stages", [
    write.table(["Stage", "Result", "Detail", "Commit", "Time"], record.stages, row),
    ...write.each(
      summaries.filter((stage) => stage.summary !== record.answer),
      (stage) => section(`**${write.line(stage.name)}**, in the agent's words:`, [write.prose(stage.summary)]),
    ),
  ]);
}

const ROUNDS_UNFOLDED = 6;

export function fixRoundTable(record: RunRecord, write: Writer): string {
  const rounds = fixRounds(record);
  const body = write.table(["Fix round", "For", "Commit", "Next check"], rounds, ({ stage, round }) => {
    const title = (id: string): string => shorten(stage.findings.find((it) => it.id === id)?.title ?? "", 80);
    const named = round.findings.map((id) => (round.findings.length > 3 ? id : `${id} ${title(id)}`.trim()));
    const uncommitted = stage.status === "running" && round === stage.rounds.at(-1) ? "" : "no change";
    return [
      `${write.line(stage.name)}&nbsp;${round.number}`,
      write.each(named, (name) => write.line(name)).join(named.length > 3 ? ", " : "<br>"),
      round.commit ? commitLink(round.commit, write.view) : uncommitted,
      write.line(roundResult(stage, round)),
    ];
  });
  return rounds.length > ROUNDS_UNFOLDED ? fold(count(rounds.length, "fix round"), [body]) : body;
}
