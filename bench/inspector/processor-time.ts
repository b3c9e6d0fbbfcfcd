import { existsSync, readdirSync, readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

function readStat(pid: string): number[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    return stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
  } catch {
    return [];
  }
}

/** Seconds used by this process and all below it, which other work on the machine disturbs less than the clock. */
export function processorSeconds(): number {
  if (!existsSync("/proc/self/stat")) return Number.NaN;
  const stats = new Map(
    readdirSync("/proc")
      .filter(Number)
      .map((pid) => [Number(pid), readStat(pid)]),
  );
  const ticks = (pid: number): number => {
    // User and system time, of the process and of the children that it has reaped.
    const own = stats.get(pid)?.slice(11, 15) ?? [];
    const below = [...stats].filter(([, [, parent]]) => parent === pid).map(([child]) => ticks(child));
    return [...own, ...below].reduce((sum, part) => sum + part, 0);
  };
  return ticks(process.pid) / TICKS_PER_SECOND;
}
