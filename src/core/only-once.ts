/** Gives a function that does the work at its first call, and gives that result at every call. */
export function onlyOnce<Result>(work: () => Result): () => Result {
  let done: { result: Result } | undefined;
  return () => {
    done ??= { result: work() };
    return done.result;
  };
}
