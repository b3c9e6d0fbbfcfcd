import pLimit from "p-limit";
import type { Workspace } from "../workspace/workspace.ts";
import type { Testbed } from "./testbed.ts";

export interface SpareCheckout {
  workspace: Pick<Workspace, "head" | "moveTo">;
  testbed: Testbed;
}

export interface SpareJob {
  testbed: Testbed;
  /** False once the head has moved on, when nobody will ask for this job's results. */
  isWanted(): boolean;
  /** Does the work for a later `take`, unless that has been asked already. Work that fails leaves no result. */
  offer<T>(name: string, work: () => Promise<T | undefined>): Promise<void>;
}

type Job = (spare: SpareJob) => Promise<unknown>;

/**
 * A second clean checkout of the head, which does parts of a check before the check gets to them. It changes nothing on
 * the record, and a check does for itself whatever the spare has not begun or could not finish.
 */
export class Spare {
  readonly #head: Testbed;
  readonly #checkOut: ((commit: string) => Promise<SpareCheckout>) | undefined;
  /** Jobs, and the moves to another commit between them. */
  readonly #oneAtATime = pLimit(1);
  /** The job that the head works on while it is lent. */
  #forHead: { commit: string; job: Job } | undefined;
  #checkout: Promise<SpareCheckout> | undefined;
  #latest: { commit: string; testbed: Promise<Testbed | undefined> } | undefined;

  /** Without `checkOut` there is no spare, and each check does all of its own work. */
  constructor(head: Testbed, checkOut: ((commit: string) => Promise<SpareCheckout>) | undefined) {
    this.#head = head;
    this.#checkOut = checkOut;
  }

  /** Queues a job for the head's present commit. */
  start(job: Job): void {
    const [commit, ready] = [this.#head.commit(), this.#atHead()];
    void this.#oneAtATime(async () => this.#perform(job, await ready, () => this.#head.commit() === commit));
  }

  /** As `start`, for a job that `lendHead` may run as well. Whichever gets to a piece of it first does that piece. */
  startOnEither(job: Job): void {
    if (this.#checkOut) this.#forHead = { commit: this.#head.commit(), job };
    this.start(job);
  }

  /** Has the head help while a reader waits for something else, and ends with the piece that is then under way. */
  async lendHead<T>(wait: Promise<T>): Promise<T> {
    const { commit, job } = this.#forHead ?? {};
    let isLent = commit === this.#head.commit();
    const helping = job && this.#perform(job, this.#head, () => isLent);
    return wait.finally(() => {
      isLent = false;
      return helping;
    });
  }

  async #perform(job: Job, testbed: Testbed | undefined, isWanted: () => boolean): Promise<void> {
    const offer: SpareJob["offer"] = async (name, work) => {
      if (isWanted()) await this.takeOver(name, work);
    };
    if (testbed && isWanted()) await job({ testbed, isWanted, offer }).catch(() => undefined);
  }

  /** The result of work that the spare has begun on the head's commit. If there is none, it will not begin it. */
  take<T>(name: string): Promise<T | undefined> {
    return this.#head.once<T | undefined>(`spare ${name}`, async () => undefined);
  }

  /** Does work that has not been begun or asked for, for a later `take`. */
  async takeOver<T>(name: string, work: () => Promise<T | undefined>): Promise<void> {
    let own: Promise<T | undefined> | undefined;
    void this.#head.once(`spare ${name}`, () => (own = work().catch(() => undefined)));
    await own;
  }

  /** The head's testbed, or the spare while another stage is using that. For a reader, under whom the head cannot move. */
  async orHead(): Promise<Testbed> {
    return (this.#head.apps.isLeased() && (await this.#atHead())) || this.#head;
  }

  /** Undefined if there is no spare, or it cannot be installed. */
  #atHead(): Promise<Testbed | undefined> {
    const [checkOut, commit] = [this.#checkOut, this.#head.commit()];
    const follow = async (): Promise<Testbed | undefined> => {
      if (!checkOut || this.#head.commit() !== commit) return undefined;
      this.#checkout ??= checkOut(commit);
      const { workspace, testbed } = await this.#checkout;
      if (workspace.head() !== commit) await workspace.moveTo(commit);
      return (await testbed.installer.install()) ? undefined : testbed;
    };
    if (this.#latest?.commit !== commit)
      this.#latest = { commit, testbed: this.#oneAtATime(follow).catch(() => undefined) };
    return this.#latest.testbed;
  }
}
