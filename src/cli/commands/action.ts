import { appendFile, mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { eventOf, handleEvent, type Job, openJob } from "../../app/action/job.ts";
import {
  type EndedRun,
  endAbandonedRuns,
  executeQueuedRuns,
  nextQueued,
  publishEndings,
} from "../../app/action/runs.ts";
import { readJobSettings } from "../../app/action/settings.ts";
import type { AppEvent } from "../../app/events/event.ts";
import { repositoryLinks } from "../../app/publish/attempt.ts";
import { redacted } from "../../app/publish/publisher.ts";
import { runAddresses } from "../../app/runs/addresses.ts";
import { readOperator } from "../../config/operator/read.ts";
import { badSetting } from "../../config/operator/variables.ts";
import type { Environment } from "../../core/environment.ts";
import { Stop } from "../../core/fault.ts";
import { statusComment } from "../../report/markdown/status.ts";
import type { RunView } from "../../report/view.ts";
import { removeFolder } from "../../sandbox/programs.ts";
import { writeReport } from "../local/report-file.ts";

export interface ActionOptions {
  /** False leaves queued runs to a later step or job. */
  run: boolean;
  /** Skips the event, which an earlier step or job has handled, and works on this thread. */
  thread?: number;
}

export async function run(options: ActionOptions, env: Environment): Promise<number> {
  const settings = await readJobSettings(env);
  const event = options.thread === undefined ? eventOf(settings) : undefined;
  if (options.thread === undefined && event === undefined) {
    process.stdout.write("The event asks nothing of Orchestrate.\n");
    return 0;
  }
  const operator = await readOperator(env);
  if (operator.sandbox.mode === "none") {
    const message = "ORCHESTRATE_SANDBOX is none, which would give the repository's code the job's token and secrets.";
    throw badSetting(message, "Unset it.");
  }
  const cancelled = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => cancelled.abort(new Stop("cancelled", "The job was cancelled.")));
  }
  await mkdir(operator.dataDir, { recursive: true, mode: 0o700 });
  const workDir = await mkdtemp(join(operator.dataDir, "job-"));
  try {
    const job = await openJob(settings, operator, { workDir, stopping: cancelled.signal });
    const ended = await work(job, event, options);
    for (const run of ended) await report(job, run, env);
    const waiting = job.threads.opened().find(nextQueued);
    if (waiting) await setOutputs(env, { thread: waiting.thread.number });
    // Failing over an earlier run's ending would keep the workflow from going on to the run that waits.
    const last = waiting ? undefined : ended.at(-1);
    if (last?.publishError) throw last.publishError;
    return last?.wasExecuted && ["failed", "cancelled"].includes(last.run.record.status) ? 1 : 0;
  } finally {
    await removeFolder(workDir);
  }
}

async function work(job: Job, event: AppEvent | "task" | undefined, options: ActionOptions): Promise<EndedRun[]> {
  const number = typeof event === "object" && "subject" in event ? event.subject.number : options.thread;
  const known = number === undefined ? undefined : await job.threads.find(job.place.repositoryId, number);
  const ended: EndedRun[] = [];
  // An abandoned run has to end first, or the event's `resume` would find it under way.
  if (known) await endAbandonedRuns(job, known.id);
  if (event) await handleEvent(job, event);
  for (const { thread } of job.threads.opened()) {
    ended.push(...(await publishEndings(job, thread.id)));
    if (options.run) ended.push(...(await executeQueuedRuns(job, thread.id)));
  }
  return ended;
}

/** Writes a run's HTML report, its part of the job summary, and the outputs, of which the last run's stand. */
async function report(job: Job, { run }: EndedRun, env: Environment): Promise<void> {
  const record = redacted(run.record, job.redact);
  const { repository, pullRequest } = await runAddresses(job, run);
  const { place, number } = run.origin;
  const origin = { repository: `${place.owner}/${place.repo}`, url: repository, number };
  const view: RunView = { commands: "github", origin, links: { ...repositoryLinks(repository), pullRequest } };
  const folder = join(job.operator.dataDir, "reports");
  await writeReport(record, job.threads.blobs(run.threadId), join(folder, run.id), view);
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, `${statusComment(record, view)}\n\n`);
  await setOutputs(env, {
    status: record.status,
    "run-id": record.id,
    branch: record.git.pushed ? record.git.branch : "",
    "pull-request": pullRequest ?? "",
    "cost-usd": record.costUsd.toFixed(2),
    report: folder,
  });
}

/** No value can have a line break: git allows none in a branch's name. */
async function setOutputs(env: Environment, outputs: Record<string, string | number>): Promise<void> {
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  if (env.GITHUB_OUTPUT) await appendFile(env.GITHUB_OUTPUT, lines.join(""));
}
