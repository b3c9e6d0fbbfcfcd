import type { RunView } from "../../report/view.ts";
import type { StoredRun, Thread } from "../../store/thread-store.ts";
import type { EventServices } from "../services.ts";

export interface RunAddresses {
  repository: string;
  /** The issue or pull request on which the run was asked for. */
  thread: string;
  pullRequest?: string;
}

/** The run's pull request. An issue gets a new branch once its pull request is closed, and older runs are not on it. */
export function pullNumberOf(run: StoredRun, { branch, pullNumber }: Thread): number | undefined {
  return branch === undefined || branch === run.record.git.branch ? pullNumber : undefined;
}

/** The run that delegated this one, if there is one. */
export async function parentLink(services: EventServices, run: StoredRun): Promise<RunView["parent"]> {
  const id = run.lineage.at(-2);
  const parent = id === undefined ? undefined : await services.threads.findRun(id);
  if (!parent) return undefined;
  return { title: services.redact(parent.record.task.title), url: (await runAddresses(services, parent)).thread };
}

/** A run's addresses on GitHub. Makes no request. */
export async function runAddresses({ threads, github }: EventServices, run: StoredRun): Promise<RunAddresses> {
  const { place, number } = run.origin;
  const repository = `${github.hosts.serverUrl}/${place.owner}/${place.repo}`;
  const pullNumber = pullNumberOf(run, await threads.get(run.threadId));
  return {
    repository,
    thread: `${repository}/issues/${number}`,
    pullRequest: pullNumber === undefined ? undefined : `${repository}/pull/${pullNumber}`,
  };
}
