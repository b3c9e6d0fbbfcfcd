import { PIPELINES_FOLDER } from "../../config/locations.ts";
import { loadSettingsOnly } from "../../config/settings/load.ts";
import { onlyOnce } from "../../core/only-once.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository, RepositoryDetails } from "../../github/repository.ts";
import type { Place } from "../../store/sql/runs.ts";
import { changeThread, ensureThread, findThread, findThreadByBranch, type Thread } from "../../store/sql/threads.ts";
import { addressOf, type Services } from "../services.ts";
import type { EventSource, Subject } from "./event.ts";

type Loaded = Awaited<ReturnType<typeof loadSettingsOnly>>;

/** The handling of one event on one issue or pull request. What it asks GitHub, it asks once. */
export interface Visit extends EventSource {
  services: Services;
  repo: GitHubRepository;
  subject: Subject;
  details(): Promise<RepositoryDetails>;
  /** From the default branch. */
  config(): Promise<Loaded>;
  canWrite(login: string): Promise<boolean>;
  /** The subject, when it is a pull request. */
  pull(): Promise<PullRequest | undefined>;
  /** Read afresh each time, and made when there is none. */
  thread(): Promise<Thread>;
  /** One comment per event, however often it is handled. */
  reply(text: string, key?: string): Promise<void>;
}

export function openVisit(services: Services, { key, receivedAt, place }: EventSource, subject: Subject): Visit {
  const repo = services.github.repository(addressOf(place));
  const writers = new Map<string, Promise<boolean>>();
  const pull = onlyOnce(async () => (subject.isPull ? repo.pulls.get(subject.number) : undefined));
  return {
    ...{ services, repo, subject, key, receivedAt, place, pull },
    details: onlyOnce(() => repo.get()),
    config: onlyOnce(() => readConfig(services, repo)),
    canWrite(login: string): Promise<boolean> {
      const answer = writers.get(login) ?? repo.canWrite(login);
      writers.set(login, answer);
      return answer;
    },
    thread: async () =>
      (await findThread(services.database, place.repositoryId, subject.number)) ??
      (await adoptPull(services, place, await pull())) ??
      ensureThread(services.database, place.repositoryId, subject.number, subject.isPull),
    async reply(text: string, replyKey = key): Promise<void> {
      await repo.issues.commentOnce(subject.number, `reply:${replyKey}`, services.redact(text));
    },
  };
}

function readConfig({ operator }: Services, repo: GitHubRepository): Promise<Loaded> {
  const list = async (): Promise<string[]> => (await repo.contents.folder(PIPELINES_FOLDER)).map((entry) => entry.path);
  return loadSettingsOnly({ list, read: (path) => repo.contents.read(path) }, operator);
}

/** An event can arrive before the worker has stored the number of the pull request that it just opened. */
async function adoptPull(
  { database }: Services,
  place: Place,
  pull: PullRequest | undefined,
): Promise<Thread | undefined> {
  if (pull?.state !== "open" || pull.fromFork) return undefined;
  const known = await findThreadByBranch(database, place.repositoryId, pull.head.ref);
  if (!known) return undefined;
  return changeThread(database, known.id, (thread) => Object.assign(thread, { pullNumber: pull.number }));
}
