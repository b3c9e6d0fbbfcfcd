import { readdirSync } from "node:fs";
import { readOrEmpty } from "../../src/sandbox/programs.ts";

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** The median of each field. */
export function medians<T extends Record<string, number>>(samples: readonly T[]): T {
  const fields = Object.keys(samples[0]).map((name) => [name, median(samples.map((sample) => sample[name]))]);
  return Object.fromEntries(fields) as T;
}

export async function repeated<T>(times: number, measure: () => Promise<T>): Promise<T[]> {
  const samples: T[] = [];
  while (samples.length < times) samples.push(await measure());
  return samples;
}

export const whole = (value: number): string => Math.round(value).toLocaleString("en-US");
export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

/** Prints a figure beside its target. A miss sets the exit status. */
export function judge(figure: string, target: string, holds: boolean): void {
  console.log(`${holds ? "ok    " : "MISSED"} ${figure} (target: ${target})`);
  if (!holds) process.exitCode = 1;
}

export function printTable(rows: readonly string[][]): void {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  for (const row of rows) console.log(`       ${row.map(pad).join("  ")}`);
}

/** The proportional set size, which divides a shared page among those who share it. */
export function pssMib(pid: number): number {
  return Number(/^Pss:\s+(\d+)/m.exec(readOrEmpty(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0) / 1024;
}

export function withDescendants(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readOrEmpty(`/proc/${pid}/task/${thread}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap((child) => withDescendants(Number(child)))];
}
