/** Stops waiting for `work` at the timeout, with the error from `late`, or at the signal, with its reason. */
export function within<T>(
  work: Promise<T>,
  ms: number,
  signal: AbortSignal | undefined,
  late: () => Error,
): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const fail = (reason: unknown): void => {
      release();
      reject(reason);
    };
    const abort = (): void => fail(signal?.reason);
    const timer = setTimeout(() => fail(late()), ms);
    const release = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    work.then(resolve, fail).finally(release);
  });
}
