import { randomBytes } from "node:crypto";
import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { makeFilm } from "../../src/browser/film.ts";

const plain = (width: number, background: string) =>
  sharp({ create: { width, height: 600, channels: 3, background } })
    .png()
    .toBuffer();

test("a film has a timed frame for each step, whatever the window's size and the caption's characters", async () => {
  const film = await makeFilm([
    { png: await plain(1280, "#fff"), caption: 'click text="<b>&\u0000"', failed: false },
    { png: await plain(375, "#00f"), caption: "x".repeat(500), failed: true },
  ]);

  expect(await sharp(film).metadata()).toMatchObject({ format: "gif", pages: 2, width: 800, delay: [1400, 3000] });
});

test("a film of pictures that do not compress is made smaller until it is under 2 MB", async () => {
  const noise = () =>
    sharp(randomBytes(800 * 500 * 3), { raw: { width: 800, height: 500, channels: 3 } })
      .png()
      .toBuffer();
  const frames = await Promise.all(
    [1, 2, 3, 4, 5].map(async () => ({ png: await noise(), caption: "open /", failed: false })),
  );

  const film = await makeFilm(frames);

  expect(film.length).toBeLessThan(2_000_000);
  expect(await sharp(film).metadata()).toMatchObject({ pages: 5, width: 560 });
});
