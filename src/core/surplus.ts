/** The lines that are left when each of `others` has cancelled one line with the same key. */
export function surplus(
  lines: readonly string[],
  others: readonly string[],
  keyOf: (line: string) => string = (line) => line,
): string[] {
  const spare = new Map<string, number>();
  for (const key of others.map(keyOf)) spare.set(key, (spare.get(key) ?? 0) + 1);
  return lines.filter((line) => {
    const key = keyOf(line);
    const left = spare.get(key) ?? 0;
    spare.set(key, left - 1);
    return left <= 0;
  });
}
