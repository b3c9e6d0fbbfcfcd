export const NARROWEST = 320;
export const WIDEST = 1440;
export const COARSE_WIDTHS = [320, 375, 430, 500, 570, 640, 720, 800, 880, 960, 1040, 1120, 1200, 1280, 1360, 1440];

export type WidthRange = [number, number];

const LENGTH = String.raw`(?:calc\()?([\d.]+)(px|r?em)\)?`;
const AFTER = new RegExp(String.raw`(min-|max-)?(?:device-)?width\s*(:|[<>]?=|[<>])\s*${LENGTH}`, "g");
const BEFORE = new RegExp(String.raw`${LENGTH}\s*([<>]=?)\s*width`, "g");

/** The last whole width on one side of each breakpoint, and the first on the other. */
export function breakpointSides(queries: string[], narrowest = NARROWEST): number[] {
  const sides = new Set<number>();
  const add = (value: string | undefined, unit: string | undefined, belongsAbove: boolean): void => {
    const pixels = Number(value) * (unit === "px" ? 1 : 16);
    const lower = belongsAbove ? Math.ceil(pixels) - 1 : Math.floor(pixels);
    sides.add(lower).add(lower + 1);
  };
  for (const query of new Set(queries)) {
    for (const [, prefix, operator = "", value, unit] of query.matchAll(AFTER)) {
      const exact = !prefix && (operator === ":" || operator === "=");
      add(value, unit, prefix === "min-" || operator === ">=" || operator === "<");
      if (exact) add(value, unit, true);
    }
    for (const [, value, unit, operator] of query.matchAll(BEFORE))
      add(value, unit, operator === "<=" || operator === ">");
  }
  return [...sides].filter((width) => width >= narrowest && width <= WIDEST).sort((a, b) => a - b);
}

/** The stretches of `widths` over which something holds without a break. */
export function rangesWhere(widths: number[], holds: (width: number) => boolean): WidthRange[] {
  const ranges: WidthRange[] = [];
  let open: WidthRange | undefined;
  for (const width of widths.toSorted((a, b) => a - b)) {
    if (!holds(width)) open = undefined;
    else if (open) open[1] = width;
    else {
      open = [width, width];
      ranges.push(open);
    }
  }
  return ranges;
}

export function describeRanges(ranges: WidthRange[]): string {
  return `${ranges.map(([from, to]) => (from === to ? `${from}` : `${from}–${to}`)).join(", ")} px`;
}

/** A measurement's `ranges`, and its `widths`, which enclose them. */
export function extent(ranges: WidthRange[]): { widths: WidthRange; ranges: WidthRange[] } {
  return { widths: [ranges[0]?.[0] ?? NARROWEST, ranges.at(-1)?.[1] ?? WIDEST], ranges };
}

export const ALL_WIDTHS = extent([[NARROWEST, WIDEST]]);
