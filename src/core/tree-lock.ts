import { Semaphore } from "async-mutex";

/** A writer takes every permit, and a reader takes one. The semaphore loops over this count, so keep it modest. */
const PERMITS = 1000;

/** Readers run together and a writer alone, in order of arrival. The lock is not re-entrant. */
export class TreeLock {
  readonly #permits = new Semaphore(PERMITS);

  read<T>(work: () => Promise<T>): Promise<T> {
    return this.#permits.runExclusive(() => work(), 1);
  }

  write<T>(work: () => Promise<T>): Promise<T> {
    return this.#permits.runExclusive(() => work(), PERMITS);
  }
}
