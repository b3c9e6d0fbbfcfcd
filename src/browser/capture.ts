import {
  type Capture,
  DESKTOP,
  DESKTOP_WIDTH,
  extraViewports,
  IN_DARK,
  PHONE,
  type Screenshot,
  VIEWPORT_HEIGHT,
  type Viewport,
} from "./browser.ts";
import type { Rect } from "./in-page/dom/rect.ts";
import { pageExtent, scrollToElement } from "./in-page/dom/scrolling.ts";
import { hasChanged } from "./in-page/idle.ts";
import { errorOverlay } from "./in-page/rules/content.ts";
import { popupState } from "./in-page/steps.ts";
import { IN_FRAME } from "./inspector/frames.ts";
import { isLogSelector } from "./inspector/log-findings.ts";
import { enterState, splitState } from "./inspector/states.ts";
import { waitUntilIdle } from "./load.ts";
import { compress, cropAround, differ } from "./pictures.ts";
import type { Tab } from "./tab.ts";
import type { PageView } from "./view.ts";

/** Chromium's largest texture is 16,384 px. */
const MAX_HEIGHT = 16_000;
const MAX_TREE_CHARACTERS = 30_000;

export async function capture(
  view: PageView,
  options: { extraWidths?: number[]; viewports?: Viewport[] },
): Promise<Capture> {
  const { tab } = view;
  const arrival = await view.load();
  const page = {
    arrival,
    accessibilityTree: await accessibilityTreeOf(tab),
    errorScreen: await tab.call(errorOverlay),
  };
  const { viewports, extraWidths } = options;
  const extras = extraViewports(extraWidths);
  const screenshots = await view.once({ viewports, extras }, () =>
    viewports ? takeScreenshots(view, viewports) : usualScreenshots(view, extras),
  );
  return { ...page, screenshots };
}

async function usualScreenshots(view: PageView, extras: Viewport[]): Promise<Screenshot[]> {
  const { mentionsDark } = await view.tab.styles();
  const light = await takeScreenshots(view, [PHONE, DESKTOP, ...extras]);
  const dark: Screenshot[] = [];
  for (const [index, shot] of (await takeScreenshots(view, mentionsDark ? IN_DARK : [])).entries()) {
    // Libraries often mention dark mode on pages that do not use it.
    if (await differ(light[index]?.png ?? shot.png, shot.png)) dark.push(shot);
  }
  return light.toSpliced(2, 0, ...dark);
}

/** Full-page screenshots, in order. The page has to be in its light colour scheme at first. */
async function takeScreenshots(view: PageView, viewports: Viewport[]): Promise<Screenshot[]> {
  const screenshots: Screenshot[] = [];
  const { tab } = view;
  // The size at which the page was loaded comes first, since coming back to it may cost another load.
  const turn = ({ width, dark }: Viewport): number => (dark ? 2 : Number(width !== tab.size.width));
  let isDark = false;
  for (const viewport of viewports.toSorted((a, b) => turn(a) - turn(b))) {
    const { label, width, dark } = viewport;
    await tab.call(hasChanged);
    if (dark !== isDark) await tab.guard(tab.page.emulateMedia({ colorScheme: "dark" }));
    await view.resize(width);
    // Scripts often read the colour scheme once, and lay out differently after a resize than on a visit.
    if (dark !== isDark || (await mayBeStale(view))) await view.reload();
    isDark = dark;
    screenshots[viewports.indexOf(viewport)] = { label, width, dark, ...(await photograph(view)) };
  }
  return screenshots;
}

async function mayBeStale({ tab, isFresh }: PageView): Promise<boolean> {
  if (isFresh) return false;
  await waitUntilIdle(tab);
  return (await tab.call(hasChanged)) || (await tab.call(popupState)).placedByScript;
}

async function photograph({ tab, replay, hasPopup }: PageView): Promise<Pick<Screenshot, "png" | "cutPx">> {
  // A popup is placed for the window, so its picture is of the window.
  if (replay && hasPopup) return { png: await compress(await tab.screenshot()) };
  const { width } = tab.size;
  const { innerOverflow } = await tab.call(pageExtent);
  await tab.resize(width, Math.min(MAX_HEIGHT, VIEWPORT_HEIGHT + innerOverflow));
  const { height } = await tab.call(pageExtent);
  const png = await tab.screenshot({ left: 0, top: 0, right: width, bottom: Math.min(height, MAX_HEIGHT) });
  return { png: await compress(png), ...(height > MAX_HEIGHT && { cutPx: height - MAX_HEIGHT }) };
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
  view: PageView,
  place: { selector: string; width: number; wording: string | undefined },
): Promise<Buffer | undefined> {
  const { tab } = view;
  if (!view.replay) await tab.resize(place.width);
  await view.load();
  await view.resize(place.width);
  if (view.replay && !view.isFresh) await view.reload();
  if (isLogSelector(place.selector)) return firstScreen(tab);
  const { selector, state } = splitState(place.selector.split(IN_FRAME)[0] ?? "");
  const frame = (wanted: string): Promise<Rect | undefined> => tab.call(scrollToElement, wanted, place.wording ?? "");
  // Fixing a broken image changes its address, so also try the selector without it.
  const withoutSource = selector.replace(/\[src\$="[^"]*"\]$/, "");
  const rect = (await frame(selector)) ?? (await frame(withoutSource));
  if (!rect) return undefined;
  if (state) await enterState(tab, state, rect);
  return cropAround(await tab.screenshot(), rect, false);
}
