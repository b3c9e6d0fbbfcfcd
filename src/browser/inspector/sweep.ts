import type { Measurement } from "../browser.ts";
import type { Detection } from "../in-page/dom/memory.ts";
import { hasChanged } from "../in-page/idle.ts";
import { measurePage } from "../in-page/measure.ts";
import type { Tab } from "../tab.ts";
import { type Confirmed, confirm } from "./confirm.ts";
import { breakpointSides, COARSE_WIDTHS, describeRanges, rangesWhere } from "./widths.ts";

export type Measured = Measurement & { url?: string };

const MAX_BREAKPOINT_SIDES = 80;
const MAX_SUSPECTS = 60;
const MAX_WIDTHS = 250;

interface Candidate {
  detection: Detection;
  /** The widths at which the suspect was seen, worst first. */
  widths: number[];
}

/** Measures the layout across all widths, confirms what it finds, and narrows each fault down to its exact range. */
export class Sweep {
  readonly #tab: Tab;
  readonly #reload: () => Promise<void>;
  readonly #notes: string[];
  readonly #samples = new Map<number, Map<string, Detection>>();
  /** Whether scripts change the page when it is resized. */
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

    const confirmed = await this.#confirmAll(this.#candidates());
    for (const { detection } of confirmed) await this.#bisect(detection.key);
    if (this.#samples.size >= MAX_WIDTHS) {
      this.#notes.push(`Some ranges are approximate: at most ${MAX_WIDTHS} widths are measured.`);
    }
    return confirmed.map(({ detection: { key, rule, selector, amount }, width, facts }) => {
      const ranges = rangesWhere([...this.#samples.keys()], (sample) => this.#holds(key, sample));
      const at = /broken-image|placeholder-text/.test(rule) ? "" : `At ${width} px: `;
      const gaps = ranges.length > 1 ? ` It occurs at ${describeRanges(ranges)}.` : "";
      const widths: [number, number] = [ranges[0]?.[0] ?? width, ranges.at(-1)?.[1] ?? width];
      return { ...facts, rule, selector, amount, widths, message: `${at}${facts.message}${gaps}` };
    });
  }

  async #measure(width: number): Promise<void> {
    await this.#tab.resize(width);
    const detections = await this.#tab.call(measurePage);
    this.#samples.set(width, new Map(detections.map((detection) => [detection.key, detection])));
  }

  #holds(key: string, width: number): boolean {
    return this.#samples.get(width)?.has(key) ?? false;
  }

  #candidates(): Candidate[] {
    const weight = ({ severity, amount }: Detection): number => (severity === "minor" ? 0 : 1e9) + Math.round(amount);
    const seen = [...this.#samples]
      .flatMap(([width, detections]) => [...detections.values()].map((detection) => ({ width, detection })))
      .sort((a, b) => weight(b.detection) - weight(a.detection) || a.width - b.width);
    const candidates = new Map<string, Candidate>();
    for (const { width, detection } of seen) {
      const candidate = candidates.get(detection.key) ?? { detection, widths: [] };
      candidate.widths.push(width);
      candidates.set(detection.key, candidate);
    }
    if (candidates.size > MAX_SUSPECTS) {
      this.#notes.push(
        `${candidates.size - MAX_SUSPECTS} suspected faults beyond the worst ${MAX_SUSPECTS} were not checked.`,
      );
    }
    return [...candidates.values()].slice(0, MAX_SUSPECTS);
  }

  /** Tries to confirm each candidate at its worst width, and failing that at a middling one. */
  async #confirmAll(candidates: Candidate[]): Promise<{ detection: Detection; width: number; facts: Confirmed }[]> {
    const confirmed = new Map<string, { detection: Detection; width: number; facts: Confirmed }>();
    for (const second of [false, true]) {
      const widthOf = ({ widths }: Candidate): number | undefined => widths[second ? Math.ceil(widths.length / 2) : 0];
      const open = candidates.filter(({ detection }) => !confirmed.has(detection.key));
      for (const width of new Set(open.flatMap((candidate) => widthOf(candidate) ?? []))) {
        await this.#tab.resize(width);
        // Scripts may lay the page out differently after a resize than on a fresh load at this width.
        if (this.#scripted) await this.#reload();
        await this.#measure(width);
        for (const { detection } of open.filter((candidate) => widthOf(candidate) === width)) {
          const facts = await confirm(this.#tab, detection.key);
          if (facts) confirmed.set(detection.key, { detection, width, facts });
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
