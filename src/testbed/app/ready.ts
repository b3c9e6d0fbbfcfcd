import { isDeepStrictEqual } from "node:util";
import { Fault } from "../../core/fault.ts";
import { type Choice, candidateUrls, chooseAddress, portOf, printedUrls } from "./address.ts";
import { type Answer, probe } from "./probe.ts";
import type { AppProcesses } from "./processes.ts";
import type { Address, AppRecipe } from "./recipe.ts";

const POLL_MS = 250;
/** The output is polled more often than the ports, since reading it is cheap. */
const OUTPUT_POLL_MS = 20;
/** How long to wait after the last new port for a second server, such as the client beside an API. */
const GRACE_MS = { nothingMissing: 500, noPages: 4000, processMissing: 30_000 };
const RUNS_SEVERAL = /\b(concurrently|npm-run-all|run-p|turbo|nx run-many|--parallel)\b|\s&\s/;
/** The last words of nodemon and of `node --watch`, which outlive the server that they ran. */
const CRASHED = /(app crashed - waiting for file changes|(^|\n)Failed running ).*\s*$/;

export interface StartingApp {
  processes: AppProcesses;
  recipe: AppRecipe;
  /** The ports that the dev commands have opened. */
  ports(): Promise<number[]>;
}

/** Waits until the address from the settings answers. */
export async function waitForUrl(starting: StartingApp, url: URL): Promise<Address> {
  const { processes, recipe, ports } = starting;
  const deadline = Date.now() + recipe.startTimeoutMs;
  for (;;) {
    const output = processes.output("dev");
    const open = await ports();
    const [answer] = await probe(processes.tree, [url.href], processes.signal);
    // These statuses come from a proxy whose app is not up yet.
    if (answer?.outcome === "answered" && ![502, 503, 504].includes(answer.status)) {
      return { url: url.href, servesPages: answer.html, ports: open };
    }
    assertNotCrashed(starting, output, Date.now() > deadline);
    if (Date.now() > deadline) throw timedOut(processes, recipe, `${url.href} did not answer`, open);
    await nextAddress(starting, output, 2 * POLL_MS);
  }
}

/** Waits until something answers, and of several servers gives the one with the pages. */
export async function discoverUrl(starting: StartingApp): Promise<Address> {
  const { processes, recipe, ports } = starting;
  const deadline = Date.now() + recipe.startTimeoutMs;
  let seen = "";
  let answers: Answer[] = [];
  let changedAt = Date.now();
  for (;;) {
    // Read the output before the ports, so that every printed address has its port in the list.
    const output = processes.output("dev");
    const open = await ports();
    const askedAt = Date.now();
    const urls = candidateUrls(output, open);
    // An API that has answered is asked again only after the wait for pages, since it may limit its requests.
    const isKnown = urls.join() === seen && askedAt - changedAt < GRACE_MS.noPages && answers.every(isFinal);
    if (!isKnown) answers = await probe(processes.tree, urls, processes.signal);
    const choice = choose(answers, output);
    // Output does not count as a change, since a server may log each probe.
    if (urls.join() !== seen) [seen, changedAt] = [urls.join(), askedAt];
    const late = Date.now() > deadline;
    if (choice) {
      const expected = Math.max(recipe.dev.length, RUNS_SEVERAL.test([...recipe.dev, output].join("\n")) ? 2 : 1);
      const address = { ...choice, ports: open };
      const asBefore = open.length >= expected && isDeepStrictEqual(address, recipe.lastAddress);
      const waited = asBefore || askedAt - changedAt >= graceMs(choice, open.length < expected);
      if (late || (waited && (choice.servesPages || !isCompiling(answers, output)))) return address;
    }
    assertNotCrashed(starting, output, late);
    if (late) throw timedOut(processes, recipe, "The app did not answer", open);
    await nextAddress(starting, output, POLL_MS);
  }
}

/** A second process, such as a compiler, may still fix a crashed server, so then only the deadline ends the wait. */
function assertNotCrashed({ processes, recipe }: StartingApp, output: string, late: boolean): void {
  const isAlone = recipe.dev.length === 1 && !RUNS_SEVERAL.test([...recipe.dev, output].join("\n"));
  if (!CRASHED.test(output) || !(isAlone || late)) return;
  const error = /^\w*Error\b.{0,200}/m.exec(output)?.[0];
  const message = `The app did not start: its server crashed${error ? ` with ${JSON.stringify(error)}` : ""}.`;
  const remedy = "Read the log, and fix the code or give it what it needs in `app.env` or `app.setup`.";
  throw new Fault("app-not-started", message, remedy, { log: processes.log() });
}

/** Waits that long, or until the dev commands have printed an address that is not in `output`. */
async function nextAddress({ processes }: StartingApp, output: string, ms: number): Promise<void> {
  const until = Date.now() + ms;
  const known = printedUrls(output).length;
  do await processes.pause(OUTPUT_POLL_MS);
  while (Date.now() < until && printedUrls(processes.output("dev")).length === known);
}

/** A port that the dev commands did not announce may belong to something else, such as a test that is running. */
function choose(answers: readonly Answer[], output: string): Choice | undefined {
  const announced = chooseAddress(answers.filter((answer) => isAnnounced(answer, output)));
  return announced?.servesPages ? announced : chooseAddress(answers);
}

function isAnnounced({ url }: Answer, output: string): boolean {
  return printedUrls(output)
    .map(portOf)
    .includes(portOf(new URL(url)));
}

function graceMs({ servesPages }: Choice, processMissing: boolean): number {
  if (processMissing) return servesPages ? GRACE_MS.noPages : GRACE_MS.processMissing;
  return servesPages ? GRACE_MS.nothingMissing : GRACE_MS.noPages;
}

function isFinal({ outcome, html, status }: Answer): boolean {
  return outcome === "answered" && !html && status < 500;
}

function isCompiling(answers: readonly Answer[], output: string): boolean {
  return answers.some((answer) => answer.outcome === "silent" && isAnnounced(answer, output));
}

function timedOut(processes: AppProcesses, recipe: AppRecipe, what: string, ports: readonly number[]): Fault {
  const listening = ports.length > 0 ? `It listens on port ${ports.join(" and ")}.` : "It opened no port.";
  return new Fault(
    "app-not-started",
    `${what} within ${Math.round(recipe.startTimeoutMs / 1000)} s. ${listening}`,
    "Check that `commands.dev` starts a web server and that `app.url` is its address. If it is only slow, raise `app.start_timeout_seconds`.",
    { log: processes.log() },
  );
}
