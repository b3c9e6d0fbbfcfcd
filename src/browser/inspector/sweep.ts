import type { Measurement } from "../browser.ts";
import { measurePage, type Sighting } from "../in-page/measure.ts";
import { hasChanged } from "../in-page/stillness.ts";
import type { Tab } from "../tab.ts";
import { type Confirmed, confirm } from "./confirm.ts";
import { breakpointSides, COARSE_WIDTHS, describeRanges, rangesWhere } from "./widths.ts";

export type Measured = Measurement & { url?: string };

const MAX_BREAKPOINT_SIDES = 80;
const MAX_SUSPECTS = 60;
const MAX_WIDTHS = 250;

interface Lead {
  sighting: Sighting;
  /** Where it was seen, worst first. */
  widths: number[];
}

/** Measures the layout across all widths, confirms what it finds, and narrows each fault down to its exact range. */
export class Sweep {
  readonly #tab: Tab;
  readonly #reload: () => Promise<void>;
  readonly #notes: string[];
  readonly #samples = new Map<number, Map<string, Sighting>>();
  /** Scripts change the page when it is resized. */
  #scripted = false;

  constructor(tab: Tab, reload: () => Promise<void>, notes: string[]) {
    this.#tab = tab;
    this.#reload = reload;
    this.#notes = notes;
  }

  async run(queries: string[]): Promise<Measured[]> {
    const sides = breakpointSides(queries);
    if (sides.length > MAX_BREAKPOINT_SIDES) {
      this.#notes.push(`Only the ${MAX_BREAKPOINT_SIDES / 2} narrowest breakpoints were measured on both sides.`);
    }
    await this.#tab.call(hasChanged);
    const widths = new Set([...COARSE_WIDTHS, ...sides.slice(0, MAX_BREAKPOINT_SIDES)]);
    for (const width of [...widths].sort((a, b) => b - a)) await this.#measure(width);
    this.#scripted = await this.#tab.call(hasChanged);

    const confirmed = await this.#confirmAll(this.#leads());
    for (const { sighting } of confirmed) await this.#bisect(sighting.key);
    if (this.#samples.size >= MAX_WIDTHS) {
      this.#notes.push(`Some ranges are approximate: at most ${MAX_WIDTHS} widths are measured.`);
    }
    return confirmed.map(({ sighting: { key, rule, selector, amount }, width, facts }) => {
      const ranges = rangesWhere([...this.#samples.keys()], (sample) => this.#holds(key, sample));
      const at = /broken-image|placeholder-text/.test(rule) ? "" : `At ${width} px: `;
      const gaps = ranges.length > 1 ? ` It occurs at ${describeRanges(ranges)}.` : "";
      const widths: [number, number] = [ranges[0]?.[0] ?? width, ranges.at(-1)?.[1] ?? width];
      return { ...facts, rule, selector, amount, widths, message: `${at}${facts.message}${gaps}` };
    });
  }

  async #measure(width: number): Promise<void> {
    await this.#tab.resize(width);
    const sightings = await this.#tab.call(measurePage);
    this.#samples.set(width, new Map(sightings.map((sighting) => [sighting.key, sighting])));
  }

  #holds(key: string, width: number): boolean {
    return this.#samples.get(width)?.has(key) ?? false;
  }

  #leads(): Lead[] {
    const weight = ({ severity, amount }: Sighting): number => (severity === "minor" ? 0 : 1e9) + Math.round(amount);
    const seen = [...this.#samples]
      .flatMap(([width, sightings]) => [...sightings.values()].map((sighting) => ({ width, sighting })))
      .sort((a, b) => weight(b.sighting) - weight(a.sighting) || a.width - b.width);
    const leads = new Map<string, Lead>();
    for (const { width, sighting } of seen) {
      const lead = leads.get(sighting.key) ?? { sighting, widths: [] };
      lead.widths.push(width);
      leads.set(sighting.key, lead);
    }
    if (leads.size > MAX_SUSPECTS) {
      this.#notes.push(
        `${leads.size - MAX_SUSPECTS} suspected faults beyond the worst ${MAX_SUSPECTS} were not checked.`,
      );
    }
    return [...leads.values()].slice(0, MAX_SUSPECTS);
  }

  /** Each lead is tried where it is worst, and failing that in the middle of the other widths that showed it. */
  async #confirmAll(leads: Lead[]): Promise<{ sighting: Sighting; width: number; facts: Confirmed }[]> {
    const confirmed = new Map<string, { sighting: Sighting; width: number; facts: Confirmed }>();
    for (const second of [false, true]) {
      const widthOf = ({ widths }: Lead): number | undefined => widths[second ? Math.ceil(widths.length / 2) : 0];
      const open = leads.filter(({ sighting }) => !confirmed.has(sighting.key));
      for (const width of new Set(open.flatMap((lead) => widthOf(lead) ?? []))) {
        await this.#tab.resize(width);
        // What scripts leave behind after a resize is not what a visitor with that window would see.
        if (this.#scripted) await this.#reload();
        await this.#measure(width);
        for (const { sighting } of open.filter((lead) => widthOf(lead) === width)) {
          const facts = await confirm(this.#tab, sighting.key);
          if (facts) confirmed.set(sighting.key, { sighting, width, facts });
        }
      }
    }
    return [...confirmed.values()];
  }

  async #bisect(key: string): Promise<void> {
    while (this.#samples.size < MAX_WIDTHS) {
      const widths = [...this.#samples.keys()].sort((a, b) => a - b);
      const gap = widths
        .map((low, index) => ({ low, high: widths[index + 1] ?? low }))
        .find(({ low, high }) => high - low > 1 && this.#holds(key, low) !== this.#holds(key, high));
      if (!gap) return;
      await this.#measure(Math.floor((gap.low + gap.high) / 2));
    }
  }
}
