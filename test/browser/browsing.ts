import { afterAll, afterEach, beforeAll } from "@jest/globals";
import sharp from "sharp";
import { type Site, servePages } from "../../bench/inspector/site.ts";
import type { Browser } from "../../src/browser/browser.ts";
import { type BrowserOptions, openBrowser } from "../../src/browser/open.ts";

export const { signal } = new AbortController();

/** One real browser for the file, and sites that last for one test. */
export function browsing(options: Partial<BrowserOptions> = {}) {
  const sites: Site[] = [];
  const state = {
    browser: undefined as unknown as Browser,
    async serve(pages: Parameters<typeof servePages>[0]) {
      const site = await servePages(pages);
      sites.push(site);
      return site.url;
    },
    async inspect(page: string, more = {}) {
      return (await state.browser.inspect(await state.serve({ "/": page }), { signal, ...more })).measurements;
    },
  };
  beforeAll(async () => {
    state.browser = await openBrowser({ hostEnv: process.env, timeoutMs: 90_000, ...options });
  });
  afterEach(() => Promise.all(sites.splice(0).map((site) => site.close())));
  afterAll(() => state.browser?.close());
  return state;
}

export async function colourAt(png: Buffer, left: number, top: number) {
  return [...(await sharp(png).extract({ left, top, width: 1, height: 1 }).removeAlpha().raw().toBuffer())];
}

/** The box round all pixels in the colour of a mark. */
export async function markedArea(png: Buffer) {
  const { data, info } = await sharp(png).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  const area = { left: Infinity, top: Infinity, right: -1, bottom: -1 };
  for (let index = 0; index < data.length; index += 3) {
    if (data[index] !== 230 || data[index + 1] !== 0 || data[index + 2] !== 126) continue;
    const [x, y] = [(index / 3) % info.width, Math.floor(index / 3 / info.width)];
    Object.assign(area, {
      left: Math.min(area.left, x),
      top: Math.min(area.top, y),
      right: Math.max(area.right, x),
      bottom: y,
    });
  }
  return area.right < 0 ? undefined : area;
}
