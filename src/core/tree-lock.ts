/** Readers together, a writer alone, in order of arrival. It is not re-entrant. */
export class TreeLock {
  #lastWriter: Promise<unknown> = Promise.resolve();
  #readers: Promise<unknown>[] = [];

  read<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastWriter.then(work);
    this.#readers.push(result.catch(() => undefined));
    return result;
  }

  write<T>(work: () => Promise<T>): Promise<T> {
    const result = Promise.all([this.#lastWriter, ...this.#readers]).then(work);
    this.#lastWriter = result.catch(() => undefined);
    this.#readers = [];
    return result;
  }
}
