import type { Measurement } from "../browser.ts";
import type { Detection } from "../in-page/dom/memory.ts";
import { hasChanged } from "../in-page/idle.ts";
import { type LayoutModes, measurePage, type Thresholds } from "../in-page/measure.ts";
import { popupState } from "../in-page/steps.ts";
import type { Surface } from "../tab.ts";
import type { PageView } from "../view.ts";
import { type Confirmed, confirm } from "./confirm.ts";
import { breakpointSides, COARSE_WIDTHS, describeRanges, extent, rangesWhere, type WidthRange } from "./widths.ts";
export type Measured = Measurement & { url?: string };

const MAX_BREAKPOINT_SIDES = 80;
const MAX_SUSPECTS = 60;
const MAX_WIDTHS = 250;
/** Finding one jump of the layout takes about six widths. */
const MAX_WIDTHS_FOR_JUMPS = 60;

/** One suspect in one unbroken stretch of widths. The pixels may bear it out in one stretch and not in another. */
interface Candidate {
  detection: Detection;
  /** The widths at which it was seen, worst first. */
  widths: number[];
  confirmed?: { width: number; facts: Confirmed };
}

interface Sample {
  detections: Map<string, Detection>;
  modes: LayoutModes;
}

/** Measures the layout across all widths, confirms what it finds, and narrows each fault down to its exact ranges. */
export class Sweep {
  readonly #view: PageView;
  readonly #surface: Surface;
  readonly #notes: string[];
  readonly #thresholds: Thresholds;
  readonly #samples = new Map<number, Sample>();
  /** Whether scripts change the page when it is resized. */
  #scripted = false;

  constructor(view: PageView, surface: Surface, thresholds: Thresholds, notes: string[]) {
    this.#view = view;
    this.#surface = surface;
    this.#thresholds = thresholds;
    this.#notes = notes;
  }

  async run(queries: string[]): Promise<Measured[]> {
    const sides = breakpointSides(queries);
    if (sides.length > MAX_BREAKPOINT_SIDES) {
      this.#notes.push(`Only the ${MAX_BREAKPOINT_SIDES / 2} narrowest breakpoints were measured on both sides.`);
    }
    await this.#surface.call(hasChanged);
    const widths = new Set([...COARSE_WIDTHS, ...sides.slice(0, MAX_BREAKPOINT_SIDES)]);
    for (const width of [...widths].sort((a, b) => b - a)) await this.#measure(width);
    await this.#findJumps();
    this.#scripted = await this.#surface.call(hasChanged);

    const candidates = this.#candidates();
    await this.#confirmAll(candidates);
    const worst = new Map<string, { detection: Detection; width: number; facts: Confirmed }>();
    for (const { detection, widths, confirmed } of candidates) {
      if (!confirmed) for (const width of widths) this.#samples.get(width)?.detections.delete(detection.key);
      else if (!worst.has(detection.key)) worst.set(detection.key, { detection, ...confirmed });
    }
    const confirmed = [...worst.values()];
    for (const { detection } of confirmed) {
      await this.#bisect(
        MAX_WIDTHS,
        (low, high) => low.detections.has(detection.key) !== high.detections.has(detection.key),
      );
    }
    if (this.#samples.size >= MAX_WIDTHS) {
      this.#notes.push(`Some ranges are approximate: at most ${MAX_WIDTHS} widths are measured.`);
    }
    return confirmed.map(({ detection: { key, rule, selector, amount }, width, facts }) => {
      const ranges = this.#rangesOf(key, width);
      const at = /broken-image|placeholder-text/.test(rule) ? "" : `At ${width} px: `;
      const gaps = ranges.length > 1 ? ` It occurs at ${describeRanges(ranges)}.` : "";
      return { ...facts, rule, selector, amount, ...extent(ranges), message: `${at}${facts.message}${gaps}` };
    });
  }

  async #measure(width: number): Promise<void> {
    const view = this.#view;
    await view.resize(width);
    let measured = await this.#surface.call(measurePage, this.#thresholds);
    // A menu that a script placed for another width is not where a visitor who opens it now would find it.
    const mayBeStale = view.hasPopup && view.replay && !view.isFresh && measured.inPopup;
    if (mayBeStale && (await view.tab.call(popupState)).placedByScript) {
      await view.reload();
      measured = await this.#surface.call(measurePage, this.#thresholds);
    }
    const detections = new Map(measured.detections.map((detection) => [detection.key, detection]));
    this.#samples.set(width, { detections, modes: measured.modes });
  }

  /** Measures both sides of each width at which the layout changes its mode. */
  async #findJumps(): Promise<void> {
    const limit = this.#samples.size + MAX_WIDTHS_FOR_JUMPS;
    for (const group of [0, 1, 2]) {
      await this.#bisect(limit, (low, high) =>
        Object.entries(low.modes[group] ?? {}).some(([key, mode]) => mode !== (high.modes[group]?.[key] ?? mode)),
      );
    }
  }

  /**
   * Halves the gaps between neighbouring samples that differ, until they are one pixel wide or `limit` samples exist.
   */
  async #bisect(limit: number, differ: (low: Sample, high: Sample) => boolean): Promise<void> {
    while (this.#samples.size < limit) {
      const samples = [...this.#samples].sort(([a], [b]) => a - b);
      const middles = samples.flatMap(([low, sample], index) => {
        const [high, next] = samples[index + 1] ?? [low, sample];
        return high - low > 1 && differ(sample, next) ? Math.floor((low + high) / 2) : [];
      });
      if (middles[0] === undefined) return;
      await this.#measure(middles[0]);
    }
  }

  #candidates(): Candidate[] {
    const weight = ({ severity, amount }: Detection): number => (severity === "minor" ? 0 : 1e9) + Math.round(amount);
    const seen = [...this.#samples]
      .flatMap(([width, { detections }]) => [...detections.values()].map((detection) => ({ width, detection })))
      .sort((a, b) => weight(b.detection) - weight(a.detection) || a.width - b.width);
    const candidates = new Map<string, Candidate>();
    for (const { width, detection } of seen) {
      const stretch = this.#rangesOf(detection.key).findIndex(([, to]) => width <= to);
      const candidate = candidates.get(`${stretch} ${detection.key}`) ?? { detection, widths: [] };
      candidate.widths.push(width);
      candidates.set(`${stretch} ${detection.key}`, candidate);
    }
    const keys = [...new Set(seen.map(({ detection }) => detection.key))];
    if (keys.length > MAX_SUSPECTS) {
      this.#notes.push(
        `${keys.length - MAX_SUSPECTS} suspected faults beyond the worst ${MAX_SUSPECTS} were not checked.`,
      );
    }
    return [...candidates.values()].filter(({ detection }) => keys.indexOf(detection.key) < MAX_SUSPECTS);
  }

  /** `confirmedAt` counts in any case, since a later measurement there may have met what a script left behind. */
  #rangesOf(key: string, confirmedAt?: number): WidthRange[] {
    const holds = (width: number): boolean =>
      width === confirmedAt || this.#samples.get(width)?.detections.has(key) === true;
    return rangesWhere([...this.#samples.keys()], holds);
  }

  /** Tries to confirm each candidate at its worst width, and failing that at a middling one. */
  async #confirmAll(candidates: Candidate[]): Promise<void> {
    const view = this.#view;
    for (const second of [false, true]) {
      const widthOf = ({ widths }: Candidate): number | undefined => widths[second ? Math.ceil(widths.length / 2) : 0];
      const open = candidates.filter(({ confirmed }) => !confirmed);
      for (const width of new Set(open.flatMap((candidate) => widthOf(candidate) ?? []))) {
        await view.resize(width);
        // Scripts may lay the page out differently after a resize than on a fresh load at this width.
        if (this.#scripted && !view.isFresh) await view.reload();
        await this.#measure(width);
        for (const candidate of open.filter((other) => widthOf(other) === width)) {
          const facts = await confirm(this.#surface, candidate.detection.key);
          if (facts) candidate.confirmed = { width, facts };
        }
      }
    }
  }
}
