import sharp from "sharp";
import { intersect, type Rect, thicknessOf } from "../in-page/dom/rect.ts";
import { applyOverride, type SuspectInView, scrollSideways, scrollToSuspect } from "../in-page/dom/scrolling.ts";
import { cropAround } from "../pictures.ts";
import type { Surface } from "../tab.ts";

export type Confirmed = Omit<SuspectInView, "proof" | "place"> & { picture: Buffer };

/** Fewer pixels than this are a rounding error, or a serif. */
const MIN_PIXELS = 6;
/** Differences in a colour channel: one that can just be seen, and one that is legible as text. */
const FAINT = 8;
const LEGIBLE = 48;

/** Tests a suspect of the last measurement against pictures of the page. Undefined when it cannot be seen. */
export async function confirm(tab: Surface, key: string, index = 0): Promise<Confirmed | undefined> {
  const inView = await tab.call(scrollToSuspect, key, index);
  if (!inView) return undefined;
  const { proof, place, ...facts } = inView;
  const untouched = await tab.screenshot();
  if (!(await isVisible(tab, proof, untouched))) return confirm(tab, key, index + 1);
  return { ...facts, picture: await cropAround(untouched, place, true) };
}

async function isVisible(tab: Surface, proof: SuspectInView["proof"], untouched: Buffer): Promise<boolean> {
  if (proof.kind === "none") return true;
  if (proof.kind === "scroll") {
    await tab.call(scrollSideways, 200);
    const scrolled = await tab.screenshot();
    await tab.call(scrollSideways, 0);
    return !scrolled.equals(untouched);
  }
  const { width, height } = await sharp(untouched).metadata();
  const area = intersect(rounded(proof.area), { left: 0, top: 0, right: width, bottom: height });
  if (thicknessOf(area) < 1) return false;
  const overrides: Buffer[] = [];
  for (const [index, changes] of proof.overrides.entries()) {
    if (changes > 0) await tab.call(applyOverride, index);
    overrides.push(await pixelsOf(changes > 0 ? await tab.screenshot() : untouched, area));
  }
  await tab.call(applyOverride, -1);
  const page = await pixelsOf(untouched, area);
  const [first = page, second = page, third = page] = overrides;
  if (proof.kind === "ink") return count(changed(first, second, FAINT)) >= MIN_PIXELS;
  const collide = (whole: Buffer): boolean =>
    touching(changed(whole, first, LEGIBLE), changed(whole, second, LEGIBLE), area.right - area.left) >= MIN_PIXELS;
  if (proof.kind === "collision") return collide(page);
  if (proof.kind === "picture" && collide(third)) return true;
  const [covered, bare] = [count(changed(page, first, LEGIBLE / 2)), count(changed(second, third, LEGIBLE / 2))];
  return bare >= MIN_PIXELS && covered < bare / 2;
}

function rounded({ left, top, right, bottom }: Rect): Rect {
  return { left: Math.round(left), top: Math.round(top), right: Math.round(right), bottom: Math.round(bottom) };
}

function pixelsOf(png: Buffer, { left, top, right, bottom }: Rect): Promise<Buffer> {
  return sharp(png)
    .extract({ left, top, width: right - left, height: bottom - top })
    .removeAlpha()
    .raw()
    .toBuffer();
}

/** One byte a pixel: 1 where the two differ. */
function changed(a: Buffer, b: Buffer, threshold: number): Uint8Array {
  const mask = new Uint8Array(a.length / 3);
  for (let index = 0; index < a.length; index++) {
    if (Math.abs((a[index] ?? 0) - (b[index] ?? 0)) >= threshold) mask[Math.floor(index / 3)] = 1;
  }
  return mask;
}

function count(mask: Uint8Array): number {
  return mask.reduce((sum, bit) => sum + bit, 0);
}

/** Where two strokes cross, the upper hides the lower, so pixels next to each other count too. */
function touching(a: Uint8Array, b: Uint8Array, width: number): number {
  const near = [0, -1, 1, -width, width];
  return a.reduce((sum, bit, index) => sum + Number(bit === 1 && near.some((step) => b[index + step] === 1)), 0);
}

/** Whether a picture is all of one colour. */
export async function isUniform(png: Buffer): Promise<boolean> {
  const pixels = await sharp(png).removeAlpha().raw().toBuffer();
  return pixels.every((value, index) => Math.abs(value - (pixels[index % 3] ?? 0)) < FAINT);
}
