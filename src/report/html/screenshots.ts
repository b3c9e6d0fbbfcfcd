import type { Shot, StageRecord } from "../../core/stage-record.ts";
import { shortSha } from "../format.ts";
import { lookName } from "../stage-facts.ts";
import type { RunView } from "../view.ts";
import { code, fold, image, titled } from "./elements.ts";
import { type Content, html } from "./markup.ts";

/** The newest check's pictures, with each route's widest view open, and the earlier checks folded. */
export function screenshots(stage: StageRecord, id: string, view: RunView): Content {
  const checks = stage.screenshots.map(({ afterRound, commit, shots }, index) => {
    const newest = index === stage.screenshots.length - 1;
    const views = shots.map((shot, number) => {
      const widest = shots.filter((other) => other.route === shot.route).toSorted((a, b) => b.width - a.width)[0];
      const shotId = `${id}-shot-${index}-${number}`;
      const label = [code(shot.route), " ", shot.label, shot.before && !shot.changed && ", no visible change"];
      return fold(shotId, label, comparison(shot, shotId, view), newest && shot === widest);
    });
    const when = lookName(afterRound);
    return newest ? views : fold(`${id}-shots-${index}`, `${when}, at ${shortSha(commit)}`, views);
  });
  const commit = stage.screenshots.at(-1)?.commit ?? "";
  return titled(3, ["Pictures of ", code(shortSha(commit))], checks.toReversed());
}

function comparison(shot: Shot, id: string, view: RunView): Content {
  const shown = (hash: string, when: string): Content => image(hash, `${shot.route}, ${shot.label}, ${when}`, view);
  if (!shot.before) {
    return html`<figure><figcaption>After. There is no picture of the base.</figcaption>${shown(shot.after, "after")}</figure>`;
  }
  const after = shot.changed
    ? html`<figcaption>After, changes marked</figcaption>
<div class="marked">${shown(shot.changed, "after, with the changed area marked")}</div>
<div class="plain">${shown(shot.after, "after")}</div>`
    : html`<figcaption>After</figcaption>${shown(shot.after, "after")}`;
  return html`<div class="comparison${shot.width < 600 && " narrow"}">
<label><input type="checkbox" id="${id}-overlay"> Compare with a slider</label>
<input type="range" id="${id}-split" aria-label="Where before ends and after begins">
<div class="pair">
<figure><figcaption>Before</figcaption>${shown(shot.before, "before")}</figure>
<figure>${after}</figure>
</div>
</div>`;
}
