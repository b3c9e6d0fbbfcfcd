import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Browser, type Measurement, PHONE } from "../../src/browser/browser.ts";
import { Replay } from "../../src/browser/replay.ts";
import { LIBRARIES, OPEN } from "./components.ts";
import { serveFolder, servePages } from "./site.ts";
import { STATE_SEEDS } from "./state-seeds.ts";
import { unpack } from "./templates.ts";

export interface Bench {
  browser: Browser;
  signal: AbortSignal;
  /** Where packages are unpacked, and where pictures go. */
  folder: string;
  output: string;
  wanted(name: string): boolean;
}

export async function savePicture({ output }: Bench, name: string, picture: Buffer | undefined): Promise<void> {
  if (picture) await writeFile(join(output, `${name.replace(/\W+/g, "-")}.png`), picture);
}

const blocks = ({ severity }: Measurement): boolean => severity !== "minor";

/** A fault counts as found if it blocks after the steps, under the seed's rule. */
export async function stateFaults(bench: Bench): Promise<boolean> {
  const { browser, signal } = bench;
  const seeds = STATE_SEEDS.filter(({ name }) => bench.wanted(name));
  let found = 0;
  for (const { rule, name, page, steps } of seeds) {
    const site = await servePages({ "/": page });
    const replay = new Replay(site.url, steps);
    const { measurements } = await browser.inspect(site.url, { signal, replay }).finally(site.close);
    const fault = measurements.filter(blocks).find((measurement) => measurement.rule === rule);
    if (fault) found++;
    const others = measurements.map((other) => `${other.severity} ${other.rule}`).join(", ") || "nothing";
    console.log(fault ? `${name}: [${fault.ranges.join(" ")}] ${fault.message}` : `MISSED ${name}: found ${others}`);
    await savePicture(bench, `state-${name}`, fault?.picture);
  }
  console.log(`Faults behind steps: ${found} of ${seeds.length} found`);
  return found >= (28 / 30) * seeds.length;
}

/** Every blocking finding that opening a component adds counts as false, unless `real` lists it. */
export async function soundComponents(bench: Bench, real: (key: string) => boolean): Promise<boolean> {
  const { browser, signal, folder } = bench;
  const totals = { components: 0, "not opened": 0, real: 0, false: 0, minor: 0 };
  const site = await serveFolder(folder);
  for (const [library, { packages, page, examples }] of Object.entries(LIBRARIES)) {
    for (const [example, source] of Object.entries(examples)) {
      const name = `${library}, ${example}`;
      if (!bench.wanted(name)) continue;
      for (const spec of packages) await unpack(spec, folder);
      await writeFile(join(folder, "example.html"), page(source));
      const [url, replay, started] = [`${site.url}example.html`, new Replay(site.url, OPEN), performance.now()];
      const { measurements, notes } = await browser.inspect(url, { signal, replay });
      console.log(
        `${name}: ${((performance.now() - started) / 1000).toFixed(1)} s`,
        ...notes,
        replay.stopped?.message ?? "",
      );
      const { screenshots } = await browser.capture(url, { signal, replay, viewports: [PHONE] });
      await savePicture(bench, `component-${name}`, screenshots[0]?.png);
      totals.components++;
      if (replay.stopped) totals["not opened"]++;
      for (const [index, { rule, selector, severity, message, picture }] of measurements.entries()) {
        const verdict = severity === "minor" ? "minor" : real(`${name} ${rule} ${selector}`) ? "real" : "false";
        totals[verdict]++;
        if (verdict === "minor") continue;
        console.log(`  ${verdict}: ${rule} ${selector}: ${message}`);
        await savePicture(bench, `${verdict}-${name}-${index}`, picture);
      }
    }
  }
  await site.close();
  console.table({ "sound components": totals });
  return totals.false + totals["not opened"] === 0;
}
