import { join } from "node:path";
import { z } from "zod";
import type { Operator } from "../../config/operator/operator.ts";
import { Fault } from "../../core/fault.ts";
import { createRedactor } from "../../core/redact.ts";
import { wait } from "../../core/time.ts";
import { GitHubApp } from "../../github/app.ts";
import type { GitHubClient } from "../../github/client.ts";
import { isTransient } from "../../github/fault.ts";
import { GitHubJobToken } from "../../github/job-token.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import { titleOf } from "../../report/format.ts";
import { prose } from "../../report/markdown/prose.ts";
import { SideRefThreads } from "../../store/side-ref/threads.ts";
import type { Place } from "../../store/thread-store.ts";
import { createObjectStore } from "../../workspace/object-store.ts";
import { dispatch, orchestrate } from "../app.ts";
import { openContext, readConfig } from "../events/context.ts";
import { type AppEvent, readEvent } from "../events/event.ts";
import { answerOutcome } from "../runs/admit.ts";
import { startRun } from "../runs/start.ts";
import { createLog, type EventServices } from "../services.ts";
import { parseCommand } from "../text/command.ts";
import type { JobSettings } from "./settings.ts";

/** One job of a workflow, signed in to its repository. */
export interface Job extends EventServices {
  settings: JobSettings;
  threads: SideRefThreads;
  place: Place;
  repo: GitHubRepository;
  /** A folder that only this process uses. */
  workDir: string;
  /** Aborts with a `Stop` when the job is cancelled. */
  stopping: AbortSignal;
}

const personSchema = z.object({ sender: z.object({ login: z.string(), id: z.number(), type: z.literal("User") }) });
const TASK_EVENTS = ["workflow_dispatch", "schedule"];
/** A server puts an event back in its queue while a run is stopping or GitHub lags behind. A job waits this long. */
const EVENT_RETRY_MS = [1000, 2000, 4000, 8000, 15_000, 30_000];
/** A workflow's token belongs to no installation that it could name. */
const NO_INSTALLATION = 0;

/** The job's event, if it asks for anything. This makes no request. */
export function eventOf({ eventName, payload, eventKey, task }: JobSettings): AppEvent | "task" | undefined {
  if (TASK_EVENTS.includes(eventName)) {
    if (task) return "task";
    throw new Fault("no-task", `The ${eventName} event has no task.`, "Give the action's `task` input.");
  }
  const name = eventName === "pull_request_target" ? "pull_request" : eventName;
  try {
    return readEvent({ name, delivery: eventKey, payload: { ...payload, installation: { id: NO_INSTALLATION } } });
  } catch (cause) {
    const remedy = "Check that GITHUB_EVENT_NAME and GITHUB_EVENT_PATH belong together.";
    throw new Fault("bad-event", `The payload is not that of a ${eventName} event.`, remedy, { cause });
  }
}

export async function openJob(
  settings: JobSettings,
  given: Operator,
  { workDir, stopping }: Pick<Job, "workDir" | "stopping">,
): Promise<Job> {
  const operator = { ...given, secrets: [...given.secrets, ...settings.secrets] };
  const redact = createRedactor(operator.secrets);
  const { github, installationId } = await signIn(settings);
  const repo = github.repository({ installationId, owner: settings.owner, repo: settings.repo });
  const { login, email } = await github.identity(installationId);
  const place = { installationId, repositoryId: (await repo.get()).id, owner: settings.owner, repo: settings.repo };
  const author = { name: login, email };
  const objects = await createObjectStore({ dir: join(workDir, "threads"), hostEnv: operator.hostEnv, author });
  const threads = new SideRefThreads({ objects, remote: repo.remote, redact }, async (number) => {
    const pull = await repo.pulls.get(number);
    return pull?.fromFork ? undefined : pull?.head.ref;
  });
  return {
    settings,
    operator,
    github,
    threads,
    place,
    repo,
    redact,
    log: createLog("info", redact),
    workDir,
    stopping,
  };
}

async function signIn(settings: JobSettings): Promise<{ github: GitHubClient; installationId: number }> {
  const { credentials, apiUrl, serverUrl, owner, repo } = settings;
  if ("token" in credentials) {
    return { github: new GitHubJobToken(credentials.token, { apiUrl, serverUrl }), installationId: NO_INSTALLATION };
  }
  const github = new GitHubApp({ ...credentials, apiUrl, serverUrl });
  const installationId = await github.installationOn(owner, repo);
  if (installationId !== undefined) return { github, installationId };
  const remedy = "Install it there, or leave `app-id` and `private-key` out to use the workflow's token.";
  throw new Fault("not-installed", `The App is not installed on ${owner}/${repo}.`, remedy);
}

/** Hands the event to the App's own handlers, which answer it or queue a run on its thread. */
export async function handleEvent(job: Job, event: AppEvent | "task"): Promise<void> {
  if (event === "task") return startTask(job);
  orchestrate(job.github.probot, job);
  for (const delay of [...EVENT_RETRY_MS, undefined]) {
    try {
      return await dispatch(job.github.probot, "place" in event ? { ...event, place: job.place } : event);
    } catch (err) {
      if (delay === undefined || (err instanceof Fault && !isTransient(err))) throw err;
      job.log.warn({ err }, "The event will be tried again");
      await wait(delay, job.stopping);
      await job.threads.refresh();
    }
  }
}

/**
 * A task gets an issue, where its status and any questions go. It needs no permission check: only writers can dispatch
 * a workflow or change its schedule.
 */
async function startTask(job: Job): Promise<void> {
  const { task = "", eventKey: key, payload } = job.settings;
  const [line = "", ...below] = task.replace(/^\/orchestrate\s+/, "").split(/\r?\n/);
  const { pipelines } = await readConfig(job, job.repo);
  const command = parseCommand({ line, below: below.join("\n") }, { pipelines, hasUnfinishedRun: false });
  if (command.kind !== "task" && command.kind !== "run") {
    const message =
      command.kind === "usage" ? `${command.problem}.` : `\`${command.kind}\` needs an issue or a pull request.`;
    throw new Fault("no-task", message, "Describe a task, or give `run <pipeline> [text]`.");
  }
  const text = job.redact(command.text || line);
  const title = titleOf(text);
  const { number } = await job.repo.issues.openOnce({ key: `task:${key}`, title, body: prose(text.slice(0, 30_000)) });
  const source = { key, place: job.place, receivedAt: new Date().toISOString() };
  const context = openContext(job, source, { number, title, body: text === title ? "" : text, isPull: false });
  const person = personSchema.safeParse(payload).data?.sender;
  const sender = person ?? { login: (await job.github.identity(job.place.installationId)).login };
  const pipeline = command.kind === "run" ? command.pipeline : "feature";
  await answerOutcome(
    context,
    await startRun(context, { pipeline, sender, cause: "command", budgetUsd: command.budgetUsd }),
  );
}
