import type { StoredRun } from "../../store/runs.ts";
import { getThread } from "../../store/threads.ts";
import type { Services } from "../services.ts";

export interface RunAddresses {
  repository: string;
  /** The issue or pull request on which the run was asked for. */
  thread: string;
  pullRequest?: string;
}

/** Where a run is on GitHub, from the database alone. */
export async function runAddresses({ database, github }: Services, run: StoredRun): Promise<RunAddresses> {
  const { place, number } = run.origin;
  const repository = `${github.hosts.serverUrl}/${place.owner}/${place.repo}`;
  const { branch, pullNumber } = await getThread(database, run.threadId);
  // An issue moves on to a new branch and pull request when its old one was closed.
  const isCurrent = pullNumber !== undefined && (branch === undefined || branch === run.record.git.branch);
  return {
    repository,
    thread: `${repository}/issues/${number}`,
    pullRequest: isCurrent ? `${repository}/pull/${pullNumber}` : undefined,
  };
}
