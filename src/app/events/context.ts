import { PIPELINES_FOLDER } from "../../config/locations.ts";
import { loadSettingsOnly, type SettingsOnly } from "../../config/settings/load.ts";
import { onlyOnce } from "../../core/only-once.ts";
import type { ReactionTarget } from "../../github/issues.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository, RepositoryDetails } from "../../github/repository.ts";
import type { Place, Thread } from "../../store/thread-store.ts";
import type { EventServices } from "../services.ts";
import type { EventSource, Person, Subject } from "./event.ts";
import { REPLIES } from "./replies.ts";

/** What the handler of one event on one issue or pull request works with. GitHub's answers are cached for the event. */
export interface EventContext extends EventSource {
  services: EventServices;
  repo: GitHubRepository;
  subject: Subject;
  details(): Promise<RepositoryDetails>;
  /** The repository's settings, read from its default branch. */
  config(): Promise<SettingsOnly>;
  canWrite(login: string): Promise<boolean>;
  /** The subject, when it is a pull request. */
  pull(): Promise<PullRequest | undefined>;
  /** The subject's thread. It is read again at each call, and created if there is none. */
  thread(): Promise<Thread>;
  /** Posts one comment per event, however often the event is handled. */
  reply(text: string, key?: string): Promise<void>;
}

export function openContext(
  services: EventServices,
  { key, receivedAt, place }: EventSource,
  subject: Subject,
): EventContext {
  const repo = services.github.repository(place);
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
      (await services.threads.find(place.repositoryId, subject.number)) ??
      (await adoptPull(services, place, await pull())) ??
      services.threads.ensure(place.repositoryId, subject.number, subject.isPull),
    async reply(text: string, replyKey = key): Promise<void> {
      await repo.issues.commentOnce(subject.number, `reply:${replyKey}`, services.redact(text));
    },
  };
}

export function readConfig({ operator }: EventServices, repo: GitHubRepository): Promise<SettingsOnly> {
  const list = (): Promise<string[]> => repo.listFolder(PIPELINES_FOLDER);
  return loadSettingsOnly({ list, read: (path) => repo.readFile(path) }, operator);
}

/** An event can arrive before the worker has stored the number of the pull request that it just opened. */
async function adoptPull(
  { threads }: EventServices,
  place: Place,
  pull: PullRequest | undefined,
): Promise<Thread | undefined> {
  if (pull?.state !== "open" || pull.fromFork) return undefined;
  const known = await threads.findByBranch(place.repositoryId, pull.head.ref);
  if (!known) return undefined;
  return threads.change(known.id, (thread) => Object.assign(thread, { pullNumber: pull.number }));
}

const REFUSAL = "not-a-writer";

/**
 * Checks that the sender can write, since issue templates and triagers can add labels too. A thread gets one refusal,
 * so that a stranger cannot make the App post without end.
 */
export async function authorise(context: EventContext, sender: Person): Promise<boolean> {
  const { threads, log } = context.services;
  if (await context.canWrite(sender.login)) return true;
  log.info({ event: context.key, sender: sender.login }, "Refused: the sender has no write permission");
  const { id, told } = await context.thread();
  if (told.includes(REFUSAL)) return false;
  await context.reply(REPLIES.notAWriter, REFUSAL);
  await threads.change(id, (thread) => thread.told.push(REFUSAL));
  return false;
}

/** Reacts with 👀 to show that a request was seen. A failure is only logged. */
export async function acknowledge(context: EventContext, target: ReactionTarget): Promise<void> {
  await context.repo.issues.react(target, "eyes").catch((err: unknown) => {
    context.services.log.warn({ err, event: context.key }, "The reaction could not be added");
  });
}
