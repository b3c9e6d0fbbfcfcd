import { mkdtemp, readFile, stat, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { webUrl } from "../../browser/address.ts";
import type { Inspection } from "../../browser/browser.ts";
import { openBrowser } from "../../browser/open.ts";
import { Replay } from "../../browser/replay.ts";
import { readOperator } from "../../config/operator/read.ts";
import { toTextFile } from "../../config/parsing/text-file.ts";
import { expandVariables } from "../../config/parsing/variables.ts";
import { parseSteps } from "../../config/settings/steps.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { mapStrings } from "../../core/json.ts";
import type { BrowserStep } from "../../core/step.ts";
import { inspectionPage, inspectionText } from "../../report/inspection-page.ts";
import { serveFolder } from "../../testbed/app/static-server.ts";
import { watchForStop } from "../local/stop-signal.ts";

export interface InspectOptions {
  json?: boolean;
  steps?: string;
}

export async function run(address: string, options: InspectOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const steps = options.steps === undefined ? [] : await readSteps(options.steps, env);
  const file = await htmlFileAt(address.trim());
  const url = file ? pathToFileURL(file).href : webUrl(withScheme(address.trim())).href;
  const inspection = await (file ? serving(file, (served) => inspect(served, steps, env)) : inspect(url, steps, env));
  const report = join(await mkdtemp(join(tmpdir(), "orchestrate-inspect-")), "report.html");
  await writeFile(report, inspectionPage(url, inspection));
  const findings = inspection.measurements.map(({ rule, severity, message, selector, widths, ranges }) => ({
    rule,
    severity,
    message,
    selector,
    widths,
    ranges,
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

/** The file that the address names, or the `index.html` of the folder that it names. Undefined for a web address. */
async function htmlFileAt(address: string): Promise<string | undefined> {
  if (/^https?:/i.test(address)) return undefined;
  const path = address.startsWith("file:///") ? fileURLToPath(address) : resolve(address);
  const isHtml = /\.html?$/i.test(path);
  // A folder has to be written as a path, or `localhost` and `example.com` could be taken for one.
  const file = isHtml ? path : /^[./]|\/$/.test(address) ? join(path, "index.html") : undefined;
  if (file && (await stat(file).catch(() => undefined))?.isFile()) return file;
  if (!file || withScheme(address) !== address) return undefined;
  const message = `${JSON.stringify(address)} is not a web address, and there is no file ${file}.`;
  throw new Fault(
    "page-unreachable",
    message,
    "Give an address that starts with http://, or the path of an HTML file.",
  );
}

/** A page from `file:` can load no modules and fetch nothing, so its folder is served on loopback. */
async function serving<T>(file: string, use: (url: string) => Promise<T>): Promise<T> {
  // The served folder has to hold what the page links to with `../`.
  const climbs = (await readFile(file, "latin1")).match(/(?<=(src|href)=["']?)(\.\.\/)+/gi) ?? [];
  const root = resolve(dirname(file), climbs.toSorted((a, b) => b.length - a.length)[0] ?? ".");
  const server = await serveFolder(root);
  const path = relative(root, file).split(sep).map(encodeURIComponent).join("/");
  try {
    return await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${path}`);
  } finally {
    server.close().closeAllConnections();
  }
}

/** As in `app.login`, a value can name a variable, which here comes from the environment. */
async function readSteps(path: string, env: NodeJS.ProcessEnv): Promise<BrowserStep[]> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Fault(
      "steps-invalid",
      `The steps cannot be read: ${messageOf(error)}.`,
      "Give --steps the path of a YAML file.",
    );
  });
  return mapStrings(parseSteps(toTextFile(path, bytes)), (value) => {
    const { text, missing } = expandVariables(value, env);
    if (missing[0])
      throw new Fault("steps-invalid", `${path} uses ${missing[0]}, which is not set.`, "Set it in the environment.");
    return text;
  });
}

async function inspect(url: string, steps: BrowserStep[], env: NodeJS.ProcessEnv): Promise<Inspection> {
  const operator = await readOperator(env);
  const stop = watchForStop(operator.runTimeLimitMs, () => process.stderr.write("Stopping.\n"));
  try {
    const browser = await openBrowser({ executable: operator.browser, hostEnv: env });
    const replay = new Replay(new URL("/", url).href, steps);
    const options = { signal: stop.signal, replay, longValues: true };
    const inspection = await browser.inspect(url, options).finally(() => browser.close());
    if (!replay.failure) return inspection;
    throw new Fault("step-failed", replay.failure, "Correct the step, or add one that leads to its target.");
  } finally {
    stop.close();
  }
}
