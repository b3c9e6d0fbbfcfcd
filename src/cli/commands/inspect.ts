import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { webUrl } from "../../browser/address.ts";
import type { Inspection } from "../../browser/browser.ts";
import { openBrowser } from "../../browser/open.ts";
import { readOperator } from "../../config/operator/read.ts";
import { inspectionPage, inspectionText } from "../../report/inspection-page.ts";
import { watchForStop } from "../local/stop-signal.ts";

export interface InspectOptions {
  json?: boolean;
}

export async function run(address: string, options: InspectOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const url = webUrl(withScheme(address.trim())).href;
  const inspection = await inspect(url, env);
  const report = join(await mkdtemp(join(tmpdir(), "orchestrate-inspect-")), "report.html");
  await writeFile(report, inspectionPage(url, inspection));
  const findings = inspection.measurements.map(({ rule, severity, message, selector, widths }) => ({
    rule,
    severity,
    message,
    selector,
    widths,
  }));
  const output = options.json
    ? JSON.stringify({ findings, notes: inspection.notes, report }, null, 2)
    : `${inspectionText(inspection)}\nReport  ${report}`;
  process.stdout.write(`${output}\n`);
  return findings.length > 0 ? 2 : 0;
}

/** As in a browser's address bar, `localhost:3000/cart` and `example.com` need no scheme. */
function withScheme(address: string): string {
  const [, host, port] = /^(\w[\w.-]*|\[[\da-f:]+\])(:\d+)?(?=[/?#]|$)/i.exec(address) ?? [];
  if (!host || /\.html?$/.test(host)) return address;
  return `${port || /^(localhost|[\d.]+|\[.*)$/.test(host) ? "http" : "https"}://${address}`;
}

async function inspect(url: string, env: NodeJS.ProcessEnv): Promise<Inspection> {
  const operator = await readOperator(env);
  const stop = watchForStop(operator.runTimeLimitMs, () => process.stderr.write("Stopping.\n"));
  try {
    const browser = await openBrowser({ executable: operator.browser, hostEnv: env });
    return await browser.inspect(url, { signal: stop.signal }).finally(() => browser.close());
  } finally {
    stop.close();
  }
}
