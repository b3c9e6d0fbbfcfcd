import {
  type Capture,
  DESKTOP,
  DESKTOP_WIDTH,
  PHONE,
  PHONE_WIDTH,
  type Screenshot,
  VIEWPORT_HEIGHT,
  type Viewport,
} from "./browser.ts";
import type { Rect } from "./in-page/dom/rect.ts";
import { pageExtent, scrollToElement } from "./in-page/dom/scrolling.ts";
import { hasChanged } from "./in-page/idle.ts";
import { errorOverlay } from "./in-page/rules/content.ts";
import { isLogSelector } from "./inspector/log-findings.ts";
import { enterState, splitState } from "./inspector/states.ts";
import { loadLazyAndFreeze, loadPage, waitUntilIdle } from "./load.ts";
import { compress, cropAround, markChanges } from "./pictures.ts";
import type { Tab } from "./tab.ts";

/** Chromium's largest texture is 16,384 px. */
const MAX_HEIGHT = 16_000;
const MAX_TREE_CHARACTERS = 30_000;

export async function capture(
  tab: Tab,
  url: string,
  options: { extraWidths?: number[]; viewports?: Viewport[] },
): Promise<Capture> {
  const arrival = await loadPage(tab, url);
  await loadLazyAndFreeze(tab);
  const page = {
    arrival,
    accessibilityTree: await accessibilityTreeOf(tab),
    errorScreen: await tab.call(errorOverlay),
  };
  const camera = new Camera(tab, url);
  if (options.viewports) return { ...page, screenshots: await camera.take(options.viewports) };

  const { mentionsDark } = await tab.styles();
  const extras = [...new Set(options.extraWidths?.map(Math.round))]
    .filter((width) => width > 0 && width !== PHONE_WIDTH && width !== DESKTOP_WIDTH)
    .map((width) => ({ label: `${width} px`, width, dark: false }));
  const light = await camera.take([PHONE, DESKTOP, ...extras]);
  const dark: Screenshot[] = [];
  for (const plain of mentionsDark ? light.slice(0, 2) : []) {
    const shot = await camera.takeOne({ label: `${plain.label}, dark`, width: plain.width, dark: true });
    // Libraries often mention dark mode on pages that do not use it.
    if (await markChanges(plain.png, shot.png)) dark.push(shot);
  }
  return { ...page, screenshots: light.toSpliced(2, 0, ...dark) };
}

class Camera {
  readonly #tab: Tab;
  readonly #url: string;
  #dark = false;

  constructor(tab: Tab, url: string) {
    this.#tab = tab;
    this.#url = url;
  }

  async take(viewports: Viewport[]): Promise<Screenshot[]> {
    const screenshots: Screenshot[] = [];
    for (const viewport of viewports) screenshots.push(await this.takeOne(viewport));
    return screenshots;
  }

  async takeOne({ label, width, dark }: Viewport): Promise<Screenshot> {
    const tab = this.#tab;
    await tab.call(hasChanged);
    await tab.guard(tab.page.emulateMedia({ colorScheme: dark ? "dark" : "light" }));
    await tab.resize(width);
    await waitUntilIdle(tab);
    // Scripts often read the colour scheme once, and lay out differently after a resize than on a visit.
    if (dark !== this.#dark || (await tab.call(hasChanged))) {
      await loadPage(tab, this.#url);
      await loadLazyAndFreeze(tab);
    }
    this.#dark = dark;
    const { innerOverflow } = await tab.call(pageExtent);
    await tab.resize(width, Math.min(MAX_HEIGHT, VIEWPORT_HEIGHT + innerOverflow));
    const { height } = await tab.call(pageExtent);
    const png = await tab.screenshot({ left: 0, top: 0, right: width, bottom: Math.min(height, MAX_HEIGHT) });
    return { label, width, dark, png: await compress(png), ...(height > MAX_HEIGHT && { cutPx: height - MAX_HEIGHT }) };
  }
}

export async function accessibilityTreeOf(tab: Tab): Promise<string> {
  const tree = await tab.guard(tab.page.ariaSnapshot({ timeout: 0 }));
  if (tree.length <= MAX_TREE_CHARACTERS) return tree;
  const kept = tree.slice(0, MAX_TREE_CHARACTERS).replace(/\n[^\n]*$/, "");
  return `${kept}\n[${tree.length - kept.length} more characters were left out]`;
}

/** The picture of a finding that has no place on the page, such as a console error: what a visitor first sees. */
export async function firstScreen(tab: Tab): Promise<Buffer> {
  await tab.resize(DESKTOP_WIDTH);
  await tab.call(pageExtent);
  return compress(await tab.screenshot());
}

/** `wording` tells apart several elements that the selector matches. */
export async function pictureOf(
  tab: Tab,
  url: string,
  place: { selector: string; width: number; wording: string | undefined },
): Promise<Buffer | undefined> {
  await tab.resize(place.width);
  await loadPage(tab, url);
  await loadLazyAndFreeze(tab);
  if (isLogSelector(place.selector)) return firstScreen(tab);
  const { selector, state } = splitState(place.selector);
  const frame = (wanted: string): Promise<Rect | undefined> => tab.call(scrollToElement, wanted, place.wording ?? "");
  // Fixing a broken image changes its address, so also try the selector without it.
  const withoutSource = selector.replace(/\[src\$="[^"]*"\]$/, "");
  const rect = (await frame(selector)) ?? (await frame(withoutSource));
  if (!rect) return undefined;
  if (state) await enterState(tab, state, rect);
  return cropAround(await tab.screenshot(), rect, false);
}
