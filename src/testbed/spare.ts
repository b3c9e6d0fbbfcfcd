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

/**
 * A second clean checkout of the head, which does parts of a check before the check gets to them. It changes nothing on
 * the record, and a check does for itself whatever the spare has not begun or could not finish.
 */
export class Spare {
  readonly #head: Testbed;
  readonly #checkOut: ((commit: string) => Promise<SpareCheckout>) | undefined;
  /** Jobs, and the moves to another commit between them. */
  readonly #oneAtATime = pLimit(1);
  #checkout: Promise<SpareCheckout> | undefined;
  #latest: { commit: string; testbed: Promise<Testbed | undefined> } | undefined;

  /** Without `checkOut` there is no spare, and each check does all of its own work. */
  constructor(head: Testbed, checkOut: ((commit: string) => Promise<SpareCheckout>) | undefined) {
    this.#head = head;
    this.#checkOut = checkOut;
  }

  /** Queues a job for the head's present commit. */
  start(job: (spare: SpareJob) => Promise<unknown>): void {
    const [head, commit, ready] = [this.#head, this.#head.commit(), this.#atHead()];
    const isWanted = (): boolean => head.commit() === commit;
    const offer: SpareJob["offer"] = async (name, work) => {
      if (isWanted()) await head.once(`spare ${name}`, () => work().catch(() => undefined));
    };
    this.#oneAtATime(async () => {
      const testbed = await ready;
      if (testbed && isWanted()) await job({ testbed, isWanted, offer });
    }).catch(() => undefined);
  }

  /** The result of work that the spare has begun on the head's commit. If there is none, it will not begin it. */
  take<T>(name: string): Promise<T | undefined> {
    return this.#head.once<T | undefined>(`spare ${name}`, async () => undefined);
  }

  /** Has the head do work that the spare has not begun, for a later `take`. */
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
