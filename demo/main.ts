import { spawn } from "node:child_process";
import { rm, writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import markdownIt, { type Token } from "markdown-it";
import { Fault, messageOf } from "../src/core/fault.ts";
import { markerOf } from "../src/github/marker.ts";
import { oneLine, present, usd } from "../src/report/format.ts";
import type { StandInRepository } from "../test/support/github/stand-in.ts";
import { type Scenario, startScenario } from "../test/support/scenario.ts";
import { type LogEntry, projectPath } from "../test/support/server-process.ts";
import { type DemoOptions, readOptions, USAGE } from "./options.ts";
import { Progress } from "./progress.ts";
import { writePullRequestPage } from "./pull-request-page.ts";
import { scripts } from "./script.ts";

const LABEL = "orchestrate";

function banner({ live, env }: DemoOptions): string {
  const sandbox = env.ORCHESTRATE_SANDBOX?.toLowerCase() === "none" ? "" : "sandbox, ";
  const real = `The App, its queue, ${sandbox}git, Chromium and the tests are real.`;
  return live
    ? `This is a demo. The model's replies are live, and GitHub is a local stand-in. ${real}`
    : `This is a demo. The model's replies are scripted, so the costs are made up, and GitHub is a local stand-in. ${real}`;
}

/** The handlers stay, since npm passes on a signal that the terminal has already sent. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => controller.abort(name));
  // A terminal that was closed, or a reader that has seen enough, must not cut the cleaning up short.
  process.stdout.on("error", () => controller.abort("SIGHUP"));
  return controller.signal;
}

/** Labels the issue, and waits until all that follows from it is published. */
async function play(
  scenario: Scenario,
  repo: StandInRepository,
  options: DemoOptions,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  const { number, title } = await repo.openIssue(options.issue);
  progress.say(`Opened issue #${number}, "${oneLine(title)}", and labelled it "${LABEL}"`);
  await repo.label(number, LABEL);
  let idle = false;
  const done = scenario.idle().finally(() => {
    idle = true;
  });
  const watched = scenario.until(() => {
    signal.throwIfAborted();
    progress.onRepository(repo);
    return idle;
  });
  await Promise.all([done, watched]);
}

/** The run that the label started is queued first. Others are those that it delegated. */
function endingOf(logs: LogEntry[]): LogEntry | undefined {
  const run = logs.find(({ msg }) => msg === "Run queued")?.run;
  return logs.findLast((entry) => entry.msg === "Run ended" && entry.run === run);
}

/** The status comment's heading and, when the run fell short, the paragraph after it, which gives the cause. */
function statusWords(repo: StandInRepository, ending: LogEntry): string[] {
  const comment = repo.botComments(1).find(({ body }) => markerOf(body) === `status:${ending.run}`);
  return markdownIt({ html: true })
    .parse(comment?.body ?? "", {})
    .filter(({ type }) => type === "inline")
    .slice(0, ending.reason ? 2 : 1)
    .map(({ children }) => oneLine((children ?? []).map(plainText).join("")));
}

function plainText({ type, content }: Token): string {
  if (type === "softbreak") return " ";
  return type === "html_inline" ? "" : content;
}

/** A scripted demo replaces the last one's page. A live run cost money, so its page is kept. */
async function writeOutput(scenario: Scenario, repo: StandInRepository, options: DemoOptions): Promise<string> {
  const stamp = new Date().toISOString().slice(0, 19).replaceAll(/[T:]/g, "-");
  const outDir = projectPath(`demo-output/${options.live ? `live-${stamp}` : "scripted"}`);
  await rm(outDir, { recursive: true, force: true });
  const pullNumber = repo.pulls[0]?.number;
  const page = await writePullRequestPage({ hub: scenario.hub, repo, pullNumber, outDir, banner: banner(options) });
  await writeFile(join(outDir, "server.log"), `${scenario.server.output}\n`);
  return page;
}

function openOnDesktop(page: string, env: NodeJS.ProcessEnv): void {
  const opener = process.platform === "darwin" ? "open" : (env.DISPLAY || env.WAYLAND_DISPLAY) && "xdg-open";
  if (!opener || env.CI || !process.stdout.isTTY) return;
  // The path has been printed, so a missing opener loses nothing.
  spawn(opener, [page], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

async function demonstrate(
  scenario: Scenario,
  options: DemoOptions,
  progress: Progress,
  signal: AbortSignal,
): Promise<number> {
  const repo = scenario.repository({ folder: options.folder, name: options.name });
  const trouble = await play(scenario, repo, options, progress, signal).catch(messageOf);
  if (signal.aborted && !options.live) return 1;
  progress.stop();
  const page = await writeOutput(scenario, repo, options);
  const ending = trouble === undefined ? endingOf(scenario.logs) : undefined;
  const succeeded = ending?.status === "success";
  const why = ending && statusWords(repo, ending);
  const lines = [
    !signal.aborted && trouble && `${trouble}\n`,
    `Page     ${page}`,
    !succeeded && `Log      ${join(dirname(page), "server.log")}`,
    `Verdict  ${ending ? progress.status(String(ending.status)) : "none: the run did not reach its end"}`,
    ...(why ?? []).map((line) => `         ${line}`),
    options.live && ending && `Cost     ${usd(Number(ending.costUsd))}`,
    `Time     ${progress.elapsed}`,
  ];
  console.log(`\n${present(lines).join("\n")}`);
  if (!signal.aborted) openOnDesktop(page, process.env);
  return succeeded ? 0 : 1;
}

async function run(options: DemoOptions): Promise<number> {
  const signal = interruption();
  const progress = new Progress(process.stdout);
  signal.addEventListener("abort", () => progress.say("Stopping, and removing the temporary files"));
  console.log(`${banner(options).replace(/ (?=The App)/, "\n")}\n`);
  progress.say("Starting the App");
  let scenario: Scenario | undefined;
  let status = 1;
  try {
    scenario = await startScenario({
      scripts: options.live ? {} : scripts,
      model: { keepRequests: false },
      entry: [projectPath("dist/cli/main.js")],
      env: options.env,
      onLog: (entry) => signal.aborted || progress.onLog(entry),
    });
    if (!signal.aborted) status = await demonstrate(scenario, options, progress, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    progress.stop();
    // It cleans up first, and then repeats the complaints that ended the wait.
    await scenario?.close().catch((error: unknown) => {
      if (status === 0) throw error;
    });
  }
  return signal.aborted ? 128 + constants.signals[signal.reason as NodeJS.Signals] : status;
}

try {
  const options = readOptions(process.argv.slice(2), process.env);
  if (options) process.exitCode = await run(options);
  else console.log(USAGE);
} catch (error) {
  console.error(`demo: ${error instanceof Fault ? `${error.message} ${error.remedy}` : messageOf(error)}`);
  process.exitCode = 1;
}
// A wait that was given up would go on polling the server that has gone.
process.stdout.write("", () => process.exit());
