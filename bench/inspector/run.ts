import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Browser, Measurement } from "../../src/browser/browser.ts";
import { findChromium, launch } from "../../src/browser/launch.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { LOOK_ALIKES } from "./look-alikes.ts";
import { mutatedTemplates } from "./mutations.ts";
import { processorSeconds } from "./processor-time.ts";
import { SEEDS } from "./seeds.ts";
import { PHOTO, serveFolder, servePages, soundPage } from "./site.ts";
import { soundComponents, stateFaults } from "./states.ts";
import { TEMPLATES, unpackTemplate } from "./templates.ts";

const GEOMETRIC = new Set(["viewport-overflow", "overlap", "protrusion", "clipped-text", "wrapping"]);
const OUTPUT = "bench/output/inspector";
const { signal } = new AbortController();
const { values: flags } = parseArgs({
  options: {
    seeds: { type: "boolean" },
    templates: { type: "boolean" },
    speed: { type: "boolean" },
    states: { type: "boolean" },
    components: { type: "boolean" },
    mutations: { type: "boolean" },
    packages: { type: "string" },
    only: { type: "string", default: "" },
  },
});
const wanted = (name: string): boolean => new RegExp(flags.only).test(name);

const judgements: Record<string, { real: boolean }> = JSON.parse(
  await readFile(new URL("judgements.json", import.meta.url), "utf8"),
);

async function inspectPage(browser: Browser, page: string): Promise<Measurement[]> {
  const site = await servePages({ "/": page });
  return (await browser.inspect(site.url, { signal }).finally(site.close)).measurements;
}

/** Each part tells whether it met its target. */
async function seededFaults(browser: Browser): Promise<boolean> {
  const rules: Record<string, { seeded: number; found: number; "known ranges": number; exact: number }> = {};
  for (const { rule, name, page, widths } of SEEDS.filter((seed) => wanted(`${seed.rule} ${seed.name}`))) {
    const all = await inspectPage(browser, page);
    const found = all.find((measurement) => measurement.rule === rule);
    const family = rule.replace(/\/.*/, "/*");
    const row = rules[family] ?? { seeded: 0, found: 0, "known ranges": 0, exact: 0 };
    rules[family] = row;
    row.seeded++;
    if (found) row.found++;
    else console.log(`missed: ${rule}, ${name} (found: ${all.map((other) => other.rule).join(", ") || "nothing"})`);
    if (widths) row["known ranges"]++;
    if (widths && `${found?.widths}` === `${widths}`) row.exact++;
    else if (widths && found) console.log(`inexact: ${rule}, ${name}: ${found.widths} for ${widths}`);
    if (found?.picture)
      await writeFile(join(OUTPUT, `seed-${`${rule}-${name}`.replace(/\W+/g, "-")}.png`), found.picture);
  }
  console.table(rules);
  const designs = LOOK_ALIKES.filter(([name]) => wanted(`look-alike ${name}`));
  let mistaken = 0;
  for (const [name, body, css] of designs) {
    const found = (await inspectPage(browser, soundPage(body, css))).filter(({ rule }) => !rule.startsWith("a11y/"));
    if (found.length > 0) mistaken++;
    for (const { rule, message } of found) console.log(`mistaken: ${name}: ${rule}: ${message}`);
  }
  console.log(`Look-alikes taken for a fault: ${mistaken} of ${designs.length}`);
  return mistaken === 0 && Object.values(rules).every(({ seeded, found }) => found >= 0.9 * seeded);
}

async function templatePages(browser: Browser, folder: string): Promise<boolean> {
  const totals = { pages: 0, real: 0, false: 0, unjudged: 0, minor: 0 };
  for (const template of TEMPLATES) {
    const pages = template.pages.filter((page) => wanted(`${template.name}/${page}`));
    if (pages.length === 0) continue;
    const site = await serveFolder(await unpackTemplate(template, folder));
    for (const page of pages) {
      const started = performance.now();
      const { measurements } = await browser.inspect(`${site.url}${page}.html`, { signal });
      console.log(`${template.name}/${page}: ${((performance.now() - started) / 1000).toFixed(1)} s`);
      totals.pages++;
      const geometric = measurements.filter(({ rule }) => GEOMETRIC.has(rule));
      for (const [index, { rule, selector, severity, widths, message, picture }] of geometric.entries()) {
        const judged = judgements[`${template.name}/${page} ${rule} ${selector}`];
        const verdict = severity === "minor" ? "minor" : judged ? (judged.real ? "real" : "false") : "unjudged";
        totals[verdict]++;
        const file = `${verdict}-${template.name}-${page.replace("/", "-")}-${index}.png`;
        if (picture) await writeFile(join(OUTPUT, file), picture);
        if (verdict !== "minor") console.log(`  ${verdict} ${index}: ${rule} ${selector} [${widths}] ${message}`);
      }
    }
    await site.close();
  }
  console.table({ "geometric findings": totals });
  return totals.false + totals.unjudged === 0;
}

/** A shop of ten elements a card, with three breakpoints and one fault to confirm and bisect. */
function catalogue(elements: number): string {
  const card = (_: unknown, index: number): string =>
    `<li class="box"><img alt="Cover" src="${PHOTO}"><h2>Book ${index}</h2><p>A story in <em>three</em> parts.</p>
<div class="row"><span>€ <b>${index % 40}</b></span><a href="#">Details</a><button>Add</button></div></li>`;
  const columns = [576, 768, 1200].map((width, index) => `@media(min-width:${width}px){ul{--columns:${index + 2}}}`);
  return soundPage(
    `<div class="box wide">Summer sale</div><ul class="bare">${Array.from({ length: elements / 10 }, card).join("")}</ul>`,
    `.wide{width:600px}img{width:100%}ul{display:grid;gap:12px;grid-template-columns:repeat(var(--columns,1),1fr)}
${columns.join("")}button:hover{transform:scale(1.05)}`,
  );
}

async function speed(browser: Browser): Promise<boolean> {
  const medians: number[] = [];
  for (const elements of [1000, 3000, 10_000].filter((size) => wanted(`${size}`))) {
    const seconds: number[] = [];
    const before = processorSeconds();
    for (let run = 0; run < 3; run++) {
      const started = performance.now();
      const found = await inspectPage(browser, catalogue(elements));
      seconds.push((performance.now() - started) / 1000);
      if (!found.some(({ rule }) => rule === "viewport-overflow")) throw new Error("The page's fault was not found.");
    }
    const [fastest = 0, median = 0, slowest = 0] = seconds.sort((a, b) => a - b);
    medians.push(median / elements);
    const spread = `${fastest.toFixed(1)} to ${slowest.toFixed(1)}`;
    const processor = `${((processorSeconds() - before) / seconds.length).toFixed(1)} s of processor time`;
    const load = `load average ${loadavg()[0]?.toFixed(1)}`;
    console.log(`${elements} elements: ${median.toFixed(1)} s (${spread}), ${processor}, ${load}`);
  }
  return medians.every((secondsEach) => secondsEach <= 6 / 1000);
}

/** A Chromium for which no host name resolves, so that a template's requests to other sites never leave. */
async function offlineChromium(folder: string): Promise<string> {
  const chromium = await findChromium(process.env.ORCHESTRATE_BROWSER, process.env.PATH);
  const path = join(folder, "chromium");
  const flags = '--no-proxy-server --host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"';
  await writeFile(path, `#!/bin/sh\nexec "${chromium}" ${flags} "$@"\n`, { mode: 0o755 });
  return path;
}

const everything = ![flags.seeds, flags.templates, flags.speed, flags.states, flags.components, flags.mutations].some(
  Boolean,
);
const folder = await mkdtemp(join(tmpdir(), "orchestrate-bench-"));
await mkdir(OUTPUT, { recursive: true });
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}. Pictures go to ${OUTPUT}.`);
const executable = await offlineChromium(folder);
const browser = await openBrowser({ executable, hostEnv: process.env });
try {
  const met: boolean[] = [];
  const bench = { browser, signal, folder: flags.packages ?? folder, output: OUTPUT, wanted };
  if (everything || flags.seeds) met.push(await seededFaults(browser));
  if (everything || flags.templates) met.push(await templatePages(browser, bench.folder));
  if (everything || flags.states) met.push(await stateFaults(bench));
  if (everything || flags.components) met.push(await soundComponents(bench, (key) => judgements[key]?.real === true));
  if (everything || flags.mutations) {
    const { chromium } = await launch(executable, process.env, undefined);
    met.push(await mutatedTemplates(bench, chromium).finally(() => chromium.close()));
  }
  if (everything || flags.speed) met.push(await speed(browser));
  console.log(met.every(Boolean) ? "The targets are met." : "A target is missed.");
  process.exitCode = met.every(Boolean) ? 0 : 1;
} finally {
  await browser.close();
  await rm(folder, { recursive: true });
}
