import { type Box, collectBoxes } from "../dom/boxes.ts";
import { allElements, describeElement, shorten, shownText } from "../dom/elements.ts";
import type { Suspect } from "../dom/memory.ts";
import { areaOf, enclose, intersect, type Rect, unboundedRect, viewportRect } from "../dom/rect.ts";

export function contentSuspect(rule: string, box: Box, place: Rect, message: () => string): Suspect {
  return {
    rule,
    culprit: box,
    anchor: box,
    amount: 1,
    severity: "major",
    place,
    explain: () => ({ message: message(), proof: { kind: "none", area: place, overrides: [] } }),
  };
}

export function findBrokenImages(boxes: Box[]): Suspect[] {
  return boxes.flatMap((box) => {
    const image = box.element;
    if (!(image instanceof HTMLImageElement) || !box.shown || !image.complete || image.naturalWidth > 0) return [];
    const written = image.getAttribute("src") || image.getAttribute("srcset");
    // An image without an address is waiting for a script, and a one-pixel image is a tracker.
    if (!written || (image.getAttribute("width") ?? "2").match(/^[01]$/)) return [];
    const source = written.startsWith("data:") ? "with inline data" : written.slice(0, 200);
    const suspect = contentSuspect("broken-image", box, box.rect, () => `The image ${source} does not load.`);
    // Rank the app's own image above an external one, which may only be unreachable from here.
    const own = image.src.startsWith(`${location.origin}/`);
    // Only a file name without digits enters the selector, so that numbered images of a series are one finding.
    const file = /(?:^|\/)([a-z_-]+\.[a-z]+)$/i.exec(image.getAttribute("src") ?? "")?.[1];
    const qualifier = file && !image.id ? `[src$="${file}"]` : "";
    return { ...suspect, amount: own ? 2 : 1, url: image.currentSrc || image.src, qualifier };
  });
}

export function brokenImageUrls(): string[] {
  return [...document.images].filter((image) => image.naturalWidth === 0).map((image) => image.currentSrc);
}

export function findPlaceholders(boxes: Box[]): Suspect[] {
  const placeholder = /(?<![A-Za-z])((undefined)+(?![a-z]{3})|NaN(?![A-Z]))|\[object [A-Z]\w+\]|Invalid Date/;
  return boxes.flatMap((box) => {
    const { element } = box;
    const isField = element instanceof HTMLInputElement && box.shown && !/checkbox|radio|password/.test(element.type);
    const chosen = element instanceof HTMLSelectElement && box.shown ? element.selectedOptions[0]?.text : undefined;
    const text = isField ? element.value || element.placeholder : (chosen ?? box.text);
    const found = placeholder.exec(text);
    if (!found || element.closest("code, pre, kbd, samp, var, [contenteditable]")) return [];
    const place = box.lines.length > 0 ? enclose(box.lines) : box.rect;
    if (areaOf(intersect(place, box.inner.visible)) === 0) return [];
    const excerpt = shorten(text.slice(Math.max(0, found.index - 20)));
    const context = excerpt === found[0] ? "" : `: "${excerpt}"`;
    const message = `${isField ? describeElement(element) : "The page"} shows "${found[0]}" in place of a value${context}.`;
    const suspect = contentSuspect("placeholder-text", box, place, () => message);
    // In the middle of a long sentence, "undefined" or "NaN" may be the intended word.
    const prose = text.trim().split(/\s+/).length >= 10 && /[a-z] (undefined|NaN)[ ,.]/.test(text);
    return { ...suspect, severity: prose ? "minor" : "major" };
  });
}

export function isEmpty(): boolean {
  const isObject = ({ shown, kind, style, rect, clip }: Box): boolean =>
    shown && (kind !== "plain" || style.backgroundImage.includes("url(")) && areaOf(intersect(rect, clip.visible)) > 0;
  return !errorOverlay() && !collectBoxes().some((box) => isObject(box) || hasTextIn(box, unboundedRect()));
}

/** Whether the viewport holds text, going by geometry alone. */
export function hasContentInView(): boolean {
  return collectBoxes().some((box) => hasTextIn(box, viewportRect()));
}

export function hasTextIn({ lines, inner }: Box, area: Rect): boolean {
  return lines.some((line) => areaOf(intersect(intersect(line, inner.visible), area)) > 0);
}

/** The text of the screen with which a framework reports a crash. */
export function errorOverlay(): string | undefined {
  const inShadow = (host: string, part: string): Element | undefined =>
    [...document.querySelectorAll(host)].map((element) => element.shadowRoot?.querySelector(part)).find(Boolean) ??
    undefined;
  const framed = document.querySelector<HTMLIFrameElement>(
    "#webpack-dev-server-client-overlay, #react-refresh-overlay",
  );
  const overlay =
    inShadow("vite-error-overlay", ".message, .window, #layout") ??
    inShadow("nextjs-portal", "[data-nextjs-dialog]") ??
    document.querySelector("vite-error-overlay, html#__next_error__ body") ??
    framed?.contentDocument?.body;
  if (!overlay?.checkVisibility()) return undefined;
  const text = shownText(overlay).replace(/\s+/g, " ").trim().slice(0, 500);
  // Next.js shows the same overlay for a `console.error`, which is no crash.
  return text.startsWith("Console Error") ? undefined : text || "(no text)";
}

export function asksForPassword(): boolean {
  return allElements().some((element) => element.matches("input[type=password]") && element.checkVisibility());
}
