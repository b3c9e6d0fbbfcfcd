import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Browser as Chromium } from "playwright";
import { serveFolder } from "./site.ts";
import { type Bench, savePicture } from "./states.ts";
import { TEMPLATES, unpackTemplate } from "./templates.ts";

/** Each kind of break applies in ranges of its own, so that one inspection of a page judges them all. */
const KINDS: Record<string, [number, number][]> = {
  "picture over a caption": [
    [611, 630],
    [903, 905],
    [1131, 1170],
  ],
  "text over text": [[655, 657]],
  "text cut off": [[683, 687]],
  "last item drops": [[1301, 1340]],
  "text leaves its box sideways": [[1013, 1013]],
  "text leaves its box below": [[821, 860]],
  "wider than the window": [[441, 444]],
};

/** Runs in the page. Returns a style rule that breaks one element in the given way, going by geometry alone. */
function breakOne(kind: string): string | undefined {
  const box = (element: Element): DOMRect => element.getBoundingClientRect();
  const shown = (selector: string): HTMLElement[] =>
    [...document.querySelectorAll<HTMLElement>(selector)].filter((element) => {
      const { left, right, width, height } = box(element);
      const isVisible = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
      return isVisible && left >= 0 && right <= innerWidth && width > 8 && height > 8;
    });
  const pathOf = (element: Element): string => {
    const parent = element.parentElement;
    return parent && element !== document.body
      ? `${pathOf(parent)} > :nth-child(${[...parent.children].indexOf(element) + 1})`
      : "body";
  };
  const rule = (element: Element, styles: string): string =>
    `${pathOf(element)} { ${styles.replaceAll(";", " !important;")} }`;
  const ink = (element: Element): DOMRect => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect();
  };
  const texts = shown("p, h1, h2, h3, h4, h5, h6").filter(
    (text) => text.children.length === 0 && (text.textContent ?? "").trim().length > 12,
  );
  const onto = (mover: Element, from: DOMRect, to: DOMRect): string =>
    rule(mover, `position: relative; z-index: 5; left: ${to.left - from.left}px; top: ${to.top - from.top}px;`);
  const cardOf = (text: Element): Element | null => text.closest(".card, .alert");
  for (const text of texts) {
    const card = cardOf(text);
    const near = (others: Element[]): Element | undefined =>
      others.find(
        (other) => other !== text && cardOf(other) === card && Math.abs(box(other).top - box(text).top) < 400,
      );
    const picture = near(
      shown("img").filter(
        (image) => box(image).width >= 40 && box(image).height >= 30 && getComputedStyle(image).position === "static",
      ),
    );
    const other = near(texts.filter(({ textContent }) => textContent !== text.textContent));
    if (kind === "picture over a caption" && picture) return onto(picture, box(picture), ink(text));
    if (kind === "text over text" && other) return onto(other, ink(other), ink(text));
    if (kind === "text cut off")
      return rule(text, `white-space: nowrap; overflow: hidden; text-overflow: clip; width: ${ink(text).width / 2}px;`);
    if (kind === "wider than the window") return rule(text, "white-space: nowrap; letter-spacing: 40px;");
    if (kind === "text leaves its box sideways" && card && box(card).right < innerWidth - 100) {
      return rule(
        text,
        `white-space: nowrap; text-align: left; text-indent: ${box(card).right - box(text).left - 30}px;`,
      );
    }
    if (kind === "text leaves its box below" && card && ink(text).top - box(card).top > 30) {
      const height = ink(text).top - box(card).top;
      return rule(card, `height: ${height}px; min-height: 0; margin-bottom: ${box(card).height - height + 24}px;`);
    }
  }
  const row = shown("ul, ol, nav, div").find((list) => {
    const items = [...list.children].filter((item) => box(item).width > 0);
    const isLink = (item: Element): boolean =>
      item.matches("a, button, li:has(a)") && Math.abs(box(item).top - box(items[0] ?? item).top) < 8;
    return items.length >= 3 && items.every(isLink);
  });
  if (kind !== "last item drops" || !row) return undefined;
  const edges = [...row.children]
    .filter((item) => box(item).width > 0)
    .flatMap((item) => [box(item).left, box(item).right]);
  return rule(
    row,
    `box-sizing: content-box; flex: none; flex-wrap: wrap; width: ${Math.max(...edges) - Math.min(...edges) - 6}px;`,
  );
}

/** A break counts as found if, for each of its ranges, some finding has a range that lies within it. */
export async function mutatedTemplates(bench: Bench, chromium: Chromium): Promise<boolean> {
  const totals = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, { broken: 0, found: 0 }]));
  const tab = await chromium.newPage({ reducedMotion: "reduce" });
  for (const template of TEMPLATES) {
    const pages = template.pages.slice(0, 2).filter((page) => bench.wanted(`${template.name}/${page}`));
    if (pages.length === 0) continue;
    const root = await unpackTemplate(template, bench.folder);
    const site = await serveFolder(root);
    for (const page of pages) {
      const rules = new Map<string, string>();
      for (const [kind, ranges] of Object.entries(KINDS)) {
        const queries: string[] = [];
        for (const [from, to] of ranges) {
          await tab.setViewportSize({ width: from, height: 800 });
          await tab.goto(`${site.url}${page}.html`);
          const rule = await tab.evaluate(breakOne, kind);
          if (rule) queries.push(`@media (${from}px <= width <= ${to}px) { ${rule} }`);
        }
        if (queries.length === ranges.length) rules.set(kind, queries.join("\n"));
      }
      const [original, broken] = [
        await readFile(join(root, `${page}.html`), "utf8"),
        join(root, `${page}-broken.html`),
      ];
      await writeFile(
        broken,
        original.replace("</head>", () => `<style>${[...rules.values()].join("\n")}</style></head>`),
      );
      const { measurements } = await bench.browser.inspect(`${site.url}${page}-broken.html`, { signal: bench.signal });
      await rm(broken);
      for (const [kind, total] of Object.entries(totals).filter(([name]) => rules.has(name))) {
        const hits = (KINDS[kind] ?? []).map(([from, to]) =>
          measurements.find(({ ranges }) => ranges.some((range) => from <= range[0] && range[1] <= to)),
        );
        total.broken++;
        if (hits.every(Boolean)) total.found++;
        else console.log(`missed: ${template.name}/${page}, ${kind}: ${rules.get(kind)}`);
        await savePicture(bench, `broken-${template.name}-${page}-${kind}`, hits[0]?.picture);
      }
    }
    await site.close();
  }
  console.table(totals);
  const sum = (part: "broken" | "found"): number => Object.values(totals).reduce((all, total) => all + total[part], 0);
  console.log(`Broken style sheets: ${sum("found")} of ${sum("broken")} found`);
  return sum("found") >= 0.8 * sum("broken");
}
