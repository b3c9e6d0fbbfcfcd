export interface Rect {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export function unboundedRect(): Rect {
  return { left: -1e9, top: -1e9, right: 1e9, bottom: 1e9 };
}

export function viewportRect(): Rect {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

export function isRightToLeft(): boolean {
  return getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
}

export function copyRect({ left, top, right, bottom }: Rect): Rect {
  return { left, top, right, bottom };
}

export function widthOf(rect: Rect): number {
  return Math.max(0, rect.right - rect.left);
}

export function heightOf(rect: Rect): number {
  return Math.max(0, rect.bottom - rect.top);
}

export function areaOf(rect: Rect): number {
  return widthOf(rect) * heightOf(rect);
}

export function thicknessOf(rect: Rect): number {
  return Math.min(widthOf(rect), heightOf(rect));
}

export function intersect(a: Rect, b: Rect): Rect {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

export function enclose(rects: Rect[]): Rect {
  return rects.reduce((a, b) => ({
    left: Math.min(a.left, b.left),
    top: Math.min(a.top, b.top),
    right: Math.max(a.right, b.right),
    bottom: Math.max(a.bottom, b.bottom),
  }));
}

export function shift(rect: Rect, x: number, y: number): Rect {
  return { left: rect.left + x, top: rect.top + y, right: rect.right + x, bottom: rect.bottom + y };
}

export interface Excess {
  side: keyof Rect;
  amount: number;
  /** The part that lies outside. */
  piece: Rect;
}

/** The side on which `rect` reaches furthest out of `bounds`. The amount is not positive when it fits. */
export function excessOf(rect: Rect, bounds: Rect): Excess {
  const [right, left] = [rect.right - bounds.right, bounds.left - rect.left];
  const [bottom, top] = [rect.bottom - bounds.bottom, bounds.top - rect.top];
  const amount = Math.max(right, left, bottom, top);
  const piece = copyRect(rect);
  if (amount === right) return { side: "right", amount, piece: { ...piece, left: Math.max(rect.left, bounds.right) } };
  if (amount === left) return { side: "left", amount, piece: { ...piece, right: Math.min(rect.right, bounds.left) } };
  if (amount === top) return { side: "top", amount, piece: { ...piece, bottom: Math.min(rect.bottom, bounds.top) } };
  return { side: "bottom", amount, piece: { ...piece, top: Math.max(rect.top, bounds.bottom) } };
}

/** Calls `meet` once for each pair of items that intersect. Horizontal bands keep the work near-linear. */
export function forEachIntersection<T extends { rect: Rect }>(
  items: T[],
  meet: (a: T, b: T, shared: Rect) => void,
): void {
  const bandOf = (y: number): number => Math.floor(y / 64);
  const bands = new Map<number, T[]>();
  for (const item of items) {
    const first = bandOf(item.rect.top);
    for (let band = first; band <= Math.min(bandOf(item.rect.bottom), first + 200); band++) {
      const others = bands.get(band) ?? [];
      bands.set(band, others);
      // Skip crowded bands: hundreds of items in one place are a chart, and would take quadratic time.
      if (others.length > 400) continue;
      for (const other of others) {
        if (other.rect.right <= item.rect.left || item.rect.right <= other.rect.left) continue;
        const shared = intersect(other.rect, item.rect);
        if (shared.bottom > shared.top && bandOf(shared.top) === band) meet(other, item, shared);
      }
      others.push(item);
    }
  }
}
