import type { StageRecord } from "../../core/stage-record.ts";
import { stageGraph } from "../stage-graph.ts";
import { badge, tone } from "./elements.ts";
import { html, type Markup } from "./markup.ts";

/** The height of `.graph li` in the style sheet. */
const ROW = 36;
const ARC_STEP = 9;
const WIDEST_ARC = 54;

export function stageAnchor(stages: readonly StageRecord[], stage: StageRecord): string {
  return `stage-${stages.indexOf(stage) + 1}`;
}

/** One row for each stage. A dependency that skips rows bows out to the left, so no line crosses a stage. */
export function graph(stages: readonly StageRecord[]): Markup {
  const { levels, edges } = stageGraph(stages);
  const rows = levels.flat();
  const y = (stage: StageRecord): number => rows.indexOf(stage) * ROW + ROW / 2;
  const bow = ([from, to]: [StageRecord, StageRecord]): number => {
    const skipped = (y(to) - y(from)) / ROW - 1;
    return skipped > 0 ? Math.min(WIDEST_ARC, (skipped + 1) * ARC_STEP) : 0;
  };
  const x = 8 + Math.max(0, ...edges.map(bow)) * 0.75;
  const lines = edges.map((edge) => {
    const [top, bottom] = edge.map(y);
    return html`<path d="M${x} ${top}C${x - bow(edge)} ${top} ${x - bow(edge)} ${bottom} ${x} ${bottom}"/>`;
  });
  const dots = rows.map((stage) => {
    const colour = tone(stage.status);
    return html`<circle class="${colour}" cx="${x}" cy="${y(stage)}" r="${colour === "idle" ? 4.5 : 7}"/>`;
  });
  const names = rows.map(
    (stage) => html`<li><a href="#${stageAnchor(stages, stage)}">${stage.name}</a>${badge(stage.status)}</li>`,
  );
  return html`<div class="graph">
<svg width="${x + 18}" height="${rows.length * ROW}" aria-hidden="true">${lines}${dots}</svg>
<ol>${names}</ol>
</div>`;
}
