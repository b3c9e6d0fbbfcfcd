import { readdirSync, readFileSync } from "node:fs";

function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of `stat` that follow the program's name, which can hold anything. */
function stateAndParent(pid: number): string[] {
  const stat = read(pid, "stat");
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ", 2);
}

export function isAlive(pid: number): boolean {
  return !["", "Z", "X"].includes(stateAndParent(pid)[0]);
}

/** The processes below `root`, those in sandboxes too, whose program has such a name. */
export function descendantsNamed(root: number, name: RegExp): number[] {
  const parents = readdirSync("/proc")
    .map(Number)
    .filter(Boolean)
    .map((pid) => ({ pid, parent: Number(stateAndParent(pid)[1]) }));
  const family = new Set([root]);
  for (const member of family) for (const { pid, parent } of parents) if (parent === member) family.add(pid);
  return [...family].filter((pid) => isAlive(pid) && name.test(read(pid, "comm").trim()));
}
