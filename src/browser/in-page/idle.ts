import { allElements, allRoots } from "./dom/elements.ts";
import { type Memory, memory } from "./dom/memory.ts";
import { mainPane } from "./dom/scrolling.ts";
import { errorOverlay } from "./rules/content.ts";

/** Resolves once resize handlers and observers have run. A document that is still loading may draw no frames. */
export function nextFrame(): Promise<void> {
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 1000);
  });
}

export function documentChanges(): NonNullable<Memory["changes"]> {
  const known = memory().changes;
  if (known) return known;
  const changes = { count: 0, asked: 0, document: performance.timeOrigin };
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  new MutationObserver(() => changes.count++).observe(document, everything);
  memory().changes = changes;
  return changes;
}

export function activity(): { loading: boolean; version: string } {
  const changes = documentChanges();
  return {
    loading: document.readyState !== "complete" || document.fonts.status === "loading",
    version: `${changes.document} ${changes.count}`,
  };
}

export function isPlaying(): boolean {
  return allRoots().some(
    (root) =>
      root.getAnimations().some(({ playState }) => playState === "running") ||
      [...root.querySelectorAll<HTMLMediaElement>("video, audio")].some(({ paused }) => !paused),
  );
}

/** Whether the document has changed since this was last asked. */
export function hasChanged(): boolean {
  const changes = documentChanges();
  const changed = changes.count !== changes.asked;
  changes.asked = changes.count;
  return changed;
}

/** Ends animations with a constructed style sheet, which every content security policy allows. */
export function freezeMotion(): void {
  const sheet = memory().frozenSheet ?? new CSSStyleSheet();
  memory().frozenSheet = sheet;
  const still = ["animation-duration", "animation-delay", "transition-duration", "transition-delay"]
    .map((property) => `${property}: 0s !important;`)
    .join("");
  sheet.replaceSync(`
    @layer { *, ::before, ::after { ${still} caret-color: transparent !important; scroll-behavior: auto !important } }
    ${errorOverlay() ? "" : "nextjs-portal { opacity: 0 !important }"}
    ${iconPlaceholders()}`);
  for (const root of allRoots()) {
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  }
  finishAnimations(true);
  for (const video of document.querySelectorAll("video")) {
    video.pause();
    video.currentTime = 0;
  }
  for (const svg of document.querySelectorAll("svg:has(animate, animateTransform, animateMotion)")) {
    (svg as SVGSVGElement).pauseAnimations();
    (svg as SVGSVGElement).setCurrentTime(0);
  }
}

/** Material icons are words that a font turns into pictures. Where that font is out of reach, keep their size. */
export function iconPlaceholders(): string {
  const asked = performance.getEntriesByType("resource").some(({ name }) => /family=Material/.test(name));
  if (!asked || [...document.fonts].some(({ family }) => /Material/.test(family))) return "";
  const size = "display: inline-block; width: 1em; height: 1em; overflow: hidden; opacity: 0 !important";
  return `[class*="material-icons"], [class*="material-symbols"] { ${size} }`;
}

/** Returns whether any animation was jumped to its end. */
export function finishAnimations(cancelEndless: boolean): boolean {
  let finished = false;
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const endless = animation.effect?.getComputedTiming().endTime === Number.POSITIVE_INFINITY;
    if (!endless && animation.playbackRate !== 0) {
      finished ||= animation.playState === "running";
      animation.finish();
    } else if (cancelEndless) animation.cancel();
  }
  return finished;
}

/** Scrolls through the page to trigger lazy loading. Returns whether anything may have started to load. */
export async function loadLazyContent(): Promise<boolean> {
  const lazy = document.querySelectorAll("img[loading=lazy], iframe[loading=lazy]");
  for (const element of lazy) element.setAttribute("loading", "eager");
  for (const element of allElements() as HTMLElement[]) {
    if (getComputedStyle(element).contentVisibility === "auto") element.style.contentVisibility = "visible";
  }
  const scroller = mainPane() ?? document.scrollingElement;
  if (!scroller || document.scripts.length === 0 || scroller.scrollHeight <= innerHeight) return lazy.length > 0;
  // The height is read once, or an endless list would be followed for ever.
  const height = Math.min(scroller.scrollHeight, 30 * innerHeight);
  for (let top = 0; top < height; top += scroller.clientHeight * 0.9 || height) {
    scroller.scrollTo({ top, behavior: "instant" });
    await nextFrame();
  }
  scroller.scrollTo({ top: 0, behavior: "instant" });
  await nextFrame();
  return true;
}
