import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { fitForModel, showChanges, tilesForModel, withoutMargins } from "../../src/browser/pictures.ts";
import { colourAt, markedArea } from "./browsing.ts";

const markChanges = async (before, after) => (await showChanges(before, after))?.marked;

const plain = (width, height, background = "#fff") =>
  sharp({ create: { width, height, channels: 3, background } }).png();
const withSpot = async (width, height, left, top) =>
  plain(width, height)
    .composite([{ input: await plain(40, 20, "#00f").toBuffer(), left, top }])
    .toBuffer();

async function expectWithinLimits(png: Buffer) {
  const { width, height, format } = await sharp(png).metadata();
  expect(format).toBe("png");
  expect(Math.max(width, height)).toBeLessThanOrEqual(2000);
  expect(Math.ceil(width / 28) * Math.ceil(height / 28)).toBeLessThanOrEqual(4784);
  expect(png.toString("base64").length).toBeLessThan(5 * 1024 * 1024);
  return height;
}

test("tiles a page of 12,000 px without scaling or losing any of it", async () => {
  const { tiles, cutPx } = await tilesForModel(await withSpot(1280, 12_000, 0, 11_980), 8);

  expect(await Promise.all(tiles.map(expectWithinLimits))).toEqual(Array(6).fill(2000));
  expect(await colourAt(tiles[5], 39, 1999)).toEqual([0, 0, 255]);
  expect(cutPx).toBe(0);
});

test("says how much is left off when the tiles run out", async () => {
  const { tiles, cutPx } = await tilesForModel(await plain(375, 12_000).toBuffer(), 2);

  expect([tiles.length, cutPx]).toEqual([2, 8000]);
});

test("fits a large noisy photograph, and refuses what is no image", async () => {
  const noise = { type: "gaussian", mean: 128, sigma: 80 };
  const photo = await sharp({ create: { width: 2100, height: 2100, channels: 3, noise } })
    .jpeg()
    .toBuffer();

  await expectWithinLimits(await fitForModel(photo));
  await expect(fitForModel(Buffer.from("text"))).rejects.toMatchObject({ code: "image-unreadable" });
});

test("frames the area that changed, and nothing when nothing did", async () => {
  const before = await plain(400, 600).toBuffer();

  const area = await markedArea(await markChanges(before, await withSpot(400, 600, 100, 200)));

  expect(Object.values(area).map((side: number) => Math.round(side / 20))).toEqual([5, 10, 7, 11]);
  expect(await markChanges(before, await plain(400, 600).png({ compressionLevel: 0 }).toBuffer())).toBeUndefined();
});

test("a page that only grew or shrank has changed at its end", async () => {
  const [short, long] = [await plain(400, 600).toBuffer(), await plain(400, 900).toBuffer()];

  expect((await markedArea(await markChanges(short, long))).top).toBeGreaterThan(580);
  expect((await markedArea(await markChanges(long, short))).top).toBeGreaterThan(580);
});

test("a pair is cropped to the changed area at its own scale, also when the page has grown", async () => {
  const sizes = async (before: Buffer, after: Buffer) => {
    const { crop } = await showChanges(before, after);
    expect(await markedArea(crop.after)).toBeDefined();
    const each = await Promise.all([crop.before, crop.after].map((png) => sharp(png).metadata()));
    return each.map(({ width, height }) => [width, height]);
  };
  const before = await plain(1280, 900).png().toBuffer();
  expect(await sizes(before, await withSpot(1280, 900, 700, 500))).toEqual([
    [480, 220],
    [480, 220],
  ]);
  expect(await sizes(before, await withSpot(1280, 3000, 700, 100))).toEqual([
    [480, 820],
    [480, 820],
  ]);
  expect(await showChanges(before, before)).toBeUndefined();
});

test("trims a page to its content and a border, and keeps a part of one that is empty", async () => {
  const sizeOf = async (png) => sharp(await withoutMargins(png)).metadata();
  const content = {
    input: await sharp({ create: { width: 600, height: 300, channels: 3, background: "#246" } })
      .png()
      .toBuffer(),
  };
  const page = await plain(1280, 800)
    .composite([{ ...content, left: 340, top: 100 }])
    .png()
    .toBuffer();

  expect(await sizeOf(page)).toMatchObject({ width: 720, height: 420 });
  expect((await sizeOf(await plain(1280, 800).png().toBuffer())).width).toBeGreaterThan(0);
});
