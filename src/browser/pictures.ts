import pixelmatch from "pixelmatch";
import sharp from "sharp";
import { Fault } from "../core/fault.ts";
import { enclose, type Rect, shift } from "./in-page/dom/rect.ts";

/** The Messages API refuses a longer side once a conversation holds more than 20 images. */
const MAX_SIDE = 2000;
/** The model scales down an image of more patches than this, and small text is lost. */
const MAX_PATCHES = 4784;
const PATCH = 28;
/** In base64 this stays under the smallest limit of any provider, 5 MB. */
const MAX_BYTES = 3_500_000;
const MARK = "#e6007e";
const JOIN_GAP = 48;
/** A new element pushes down all that follows it, so a tall change is shown from its top. */
const TALLEST_CROP = 700;

/** Slices a page from the top into PNGs that the model takes unscaled. `cutPx` is the height that was left off. */
export async function tilesForModel(png: Buffer, maxTiles: number): Promise<{ tiles: Buffer[]; cutPx: number }> {
  const original = await sharp(png).metadata();
  const source = original.width > MAX_SIDE ? await sharp(png).resize({ width: MAX_SIDE }).toBuffer() : png;
  const { width, height } = await sharp(source).metadata();
  const tallest = Math.min(MAX_SIDE, Math.floor(MAX_PATCHES / Math.ceil(width / PATCH)) * PATCH);
  const needed = Math.ceil(height / tallest);
  if (needed === 1) return { tiles: [await withinBytes(source)], cutPx: 0 };
  const tileHeight = needed <= maxTiles ? Math.ceil(height / needed) : tallest;
  const tiles: Buffer[] = [];
  for (let top = 0; top < height && tiles.length < maxTiles; top += tileHeight) {
    const tile = sharp(source).extract({ left: 0, top, width, height: Math.min(tileHeight, height - top) });
    tiles.push(await withinBytes(await tile.png().toBuffer()));
  }
  const left = Math.max(0, height - tiles.length * tileHeight);
  return { tiles, cutPx: Math.round((left * original.height) / height) };
}

/** Any common kind of image as one PNG within the model's limits. */
export async function fitForModel(image: Buffer): Promise<Buffer> {
  try {
    const { width, height } = (await sharp(image).metadata()).autoOrient;
    const longest = Math.max(width, height);
    const patches = Math.ceil(width / PATCH) * Math.ceil(height / PATCH);
    const scale = Math.min(1, MAX_SIDE / longest, patches > MAX_PATCHES ? 0.98 * Math.sqrt(MAX_PATCHES / patches) : 1);
    const [across, down] = [width, height].map((side) => Math.max(1, Math.floor(side * scale)));
    return await withinBytes(await sharp(image).rotate().resize(across, down, { fit: "fill" }).png().toBuffer());
  } catch (cause) {
    throw new Fault("image-unreadable", "The image cannot be decoded.", "Use a PNG, JPEG, GIF or WebP file.", {
      cause,
    });
  }
}

/** Scales a PNG down to the byte limit. Only photographs exceed it, and they stay legible. */
async function withinBytes(png: Buffer): Promise<Buffer> {
  if (png.length <= MAX_BYTES) return png;
  const width = Math.floor((await sharp(png).metadata()).width * 0.95 * Math.sqrt(MAX_BYTES / png.length));
  return withinBytes(await sharp(png).resize({ width }).png().toBuffer());
}

export async function differ(before: Buffer, after: Buffer): Promise<boolean> {
  // Comparing takes longest where all pixels differ, as in dark mode, and then the first row tells.
  return (await differences(before, after, 1)).length > 0 || (await differences(before, after)).length > 0;
}

/**
 * `after` with a frame round each area that differs from `before`, and both pictures cut down to the changed area and
 * its surroundings. Undefined when they look alike.
 */
export async function showChanges(
  before: Buffer,
  after: Buffer,
): Promise<{ marked: Buffer; crop: { before: Buffer; after: Buffer; width: number } } | undefined> {
  const areas = await differences(before, after);
  if (areas.length === 0) return undefined;
  const marked = await drawFrames(after, joinNear(areas));
  // A page that grew differs across its whole width at the end, which says nothing about where the change is.
  const rows = areas.filter(({ top, bottom }) => bottom - top === 1);
  const { top, bottom } = enclose(areas);
  const place = { ...enclose(rows.length > 0 ? rows : areas), top, bottom: Math.min(bottom, top + TALLEST_CROP) };
  const [old, next] = await Promise.all([cropAround(before, place, false), cropAround(marked, place, false)]);
  return { marked, crop: { before: old, after: next, width: (await sharp(next).metadata()).width } };
}

async function differences(before: Buffer, after: Buffer, rows = Number.POSITIVE_INFINITY): Promise<Rect[]> {
  if (before.equals(after)) return [];
  const [old, next] = await Promise.all([sharp(before).metadata(), sharp(after).metadata()]);
  const [width, height] = [Math.min(old.width, next.width), Math.min(old.height, next.height, rows)];
  const shared = (png: Buffer): Promise<Buffer> =>
    sharp(png).extract({ left: 0, top: 0, width, height }).toColourspace("srgb").ensureAlpha().raw().toBuffer();
  const difference = new Uint8Array(width * height * 4);
  pixelmatch(await shared(before), await shared(after), difference, width, height, { threshold: 0.03, diffMask: true });
  const areas = changedAreas(difference, width, height);
  if (old.height !== next.height) {
    areas.push({ left: 0, top: Math.min(height, next.height - 4), right: next.width, bottom: next.height });
  }
  if (old.width !== next.width) {
    areas.push({ left: Math.min(width, next.width - 4), top: 0, right: next.width, bottom: next.height });
  }
  return areas;
}

/** One rectangle for each band of rows that holds a difference. */
function changedAreas(difference: Uint8Array, width: number, height: number): Rect[] {
  const areas: Rect[] = [];
  for (let y = 0; y < height; y++) {
    let [left, right] = [width, 0];
    for (let x = 0; x < width; x++) {
      if (difference[(y * width + x) * 4 + 3] === 0) continue;
      left = Math.min(left, x);
      right = x + 1;
    }
    if (right > 0) areas.push({ left, top: y, right, bottom: y + 1 });
  }
  return areas;
}

function joinNear(areas: Rect[]): Rect[] {
  const joined: Rect[] = [];
  for (const area of areas.toSorted((a, b) => a.top - b.top)) {
    const last = joined.at(-1);
    if (last && area.top - last.bottom < JOIN_GAP) Object.assign(last, enclose([last, area]));
    else joined.push({ ...area });
  }
  return joined;
}

async function drawFrames(png: Buffer, areas: Rect[]): Promise<Buffer> {
  const { width, height } = await sharp(png).metadata();
  const frames = areas.map((area) => {
    const [x, y] = [Math.min(Math.max(2, area.left - 6), width - 10), Math.min(Math.max(2, area.top - 6), height - 10)];
    const across = Math.max(8, Math.min(width - 2, area.right + 6) - x);
    const down = Math.max(8, Math.min(height - 2, area.bottom + 6) - y);
    const shape = `x="${x}" y="${y}" width="${across}" height="${down}" rx="3" fill="none"`;
    return `<rect ${shape} stroke="#fff" stroke-width="5"/><rect ${shape} stroke="${MARK}" stroke-width="3"/>`;
  });
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${frames.join("")}</svg>`;
  return sharp(png)
    .composite([{ input: Buffer.from(svg) }])
    .png()
    .toBuffer();
}

/** The surroundings of `place` in a picture of the viewport, with a frame round the place if `marked`. */
export async function cropAround(png: Buffer, place: Rect, marked: boolean): Promise<Buffer> {
  const size = await sharp(png).metadata();
  const span = (from: number, to: number, least: number, limit: number): [number, number] => {
    const [start, end] = [Math.max(0, from), Math.min(limit, to)];
    const length = Math.min(limit, Math.round(Math.max(least, end - start + 120)));
    return [Math.round(Math.min(Math.max(0, (start + end - length) / 2), limit - length)), length];
  };
  const [left, width] = span(place.left, place.right, 480, size.width);
  const [top, height] = span(place.top, place.bottom, 220, size.height);
  const crop = await sharp(png).extract({ left, top, width, height }).png().toBuffer();
  return marked ? drawFrames(crop, [shift(place, -left, -top)]) : crop;
}

/** The picture without the even background round its content, but for a narrow border of it. */
export async function withoutMargins(png: Buffer): Promise<Buffer> {
  const { info } = await sharp(png).trim({ threshold: 0, lineArt: true }).raw().toBuffer({ resolveWithObject: true });
  const [left, top] = [-(info.trimOffsetLeft ?? 0), -(info.trimOffsetTop ?? 0)];
  return cropAround(png, { left, top, right: left + info.width, bottom: top + info.height }, false);
}

/** Recompresses a screenshot before it is stored, since the browser encodes for speed. */
export function compress(png: Buffer): Promise<Buffer> {
  return sharp(png).png().toBuffer();
}
