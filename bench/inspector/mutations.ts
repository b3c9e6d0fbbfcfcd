import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Browser as Chromium, Page } from "playwright";
import { breakOne } from "./break-one.ts";
import { serveFolder } from "./site.ts";
import { type Bench, savePicture } from "./states.ts";
import { TEMPLATES, unpackTemplate } from "./templates.ts";

type Range = [number, number];

const LEAVES = /protrusion|overlap|clipped-text|viewport-overflow/;

/**
 * Each kind of break is made twice on a page, to the first element that it suits and to the last. Each applies in ranges
 * of its own, so that one inspection judges them all.
 */
// biome-ignore format: one kind a line
const KINDS: Record<string, { rules: RegExp; first: Range[]; last: Range[] }> = {
  "picture over a caption": { rules: /overlap/, first: [[611, 630], [903, 905], [1131, 1170]], last: [[521, 523], [1061, 1080]] },
  "text over text": { rules: /overlap/, first: [[655, 657]], last: [[1221, 1222]] },
  "text cut off": { rules: /clipped-text/, first: [[683, 687]], last: [[1371, 1374]] },
  "last item drops": { rules: /wrapping/, first: [[1301, 1340]], last: [[931, 935]] },
  "text leaves its box sideways": { rules: LEAVES, first: [[1013, 1013]], last: [[731, 733]] },
  "text leaves its box below": { rules: LEAVES, first: [[821, 860]], last: [[1241, 1245]] },
  "picture or control leaves its box": { rules: LEAVES, first: [[1091, 1094]], last: [[781, 790]] },
  "wider than the window": { rules: LEAVES, first: [[441, 444]], last: [[391, 391]] },
};

/** A break counts as found if, for each of its ranges, a finding of a fitting rule has a range that lies within it. */
export async function mutatedTemplates(bench: Bench, chromium: Chromium): Promise<boolean> {
  const totals = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, { broken: 0, found: 0 }]));
  const tab = await chromium.newPage({ reducedMotion: "reduce" });
  for (const template of TEMPLATES) {
    const pages = template.pages.slice(0, 2).filter((page) => bench.wanted(`${template.name}/${page}`));
    if (pages.length === 0) continue;
    const root = await unpackTemplate(template, bench.folder);
    const site = await serveFolder(root);
    for (const page of pages) {
      const breaks = await breaksFor(tab, `${site.url}${page}.html`);
      const [original, broken] = [
        await readFile(join(root, `${page}.html`), "utf8"),
        join(root, `${page}-broken.html`),
      ];
      const style = `<style>${breaks.map(({ css }) => css).join("\n")}</style>`;
      await writeFile(
        broken,
        original.replace("</head>", () => `${style}</head>`),
      );
      const { measurements } = await bench.browser.inspect(`${site.url}${page}-broken.html`, { signal: bench.signal });
      await rm(broken);
      console.log(`${template.name}/${page}: ${breaks.length} breaks`);
      for (const { kind, which, rules, ranges, css } of breaks) {
        const fitting = measurements.filter(({ rule }) => rules.test(rule));
        const hits = ranges.map(([from, to]) =>
          fitting.find((found) => found.ranges.some((range) => from <= range[0] && range[1] <= to)),
        );
        const total = totals[kind] ?? { broken: 0, found: 0 };
        total.broken++;
        if (hits.every(Boolean)) total.found++;
        else console.log(`missed: ${template.name}/${page}, ${kind}: ${css.split("\n")[hits.indexOf(undefined)]}`);
        await savePicture(bench, `broken-${template.name}-${page}-${kind}-${which}`, hits[0]?.picture);
      }
    }
    await site.close();
  }
  console.table(totals);
  const sum = (part: "broken" | "found"): number => Object.values(totals).reduce((all, total) => all + total[part], 0);
  console.log(`Broken style sheets: ${sum("found")} of ${sum("broken")} found`);
  return sum("found") >= 0.8 * sum("broken");
}

interface Break {
  kind: string;
  which: "first" | "last";
  rules: RegExp;
  ranges: Range[];
  /** One media query a line, for each range. */
  css: string;
}

async function breaksFor(tab: Page, url: string): Promise<Break[]> {
  const breaks: Break[] = [];
  await tab.setViewportSize({ width: 1440, height: 800 });
  await tab.goto(url);
  await tab.addStyleTag({ content: "* { transition: none !important; animation-duration: 0s !important }" });
  for (const [kind, { rules, ...places }] of Object.entries(KINDS)) {
    for (const which of ["first", "last"] as const) {
      const queries: string[] = [];
      for (const [from, to] of places[which]) {
        await tab.setViewportSize({ width: from, height: 800 });
        const rule = await tab.evaluate(breakOne, { kind, which });
        if (rule) queries.push(`@media (${from}px <= width <= ${to}px) { ${rule} }`);
      }
      if (queries.length === places[which].length)
        breaks.push({ kind, which, rules, ranges: places[which], css: queries.join("\n") });
    }
  }
  return breaks;
}
