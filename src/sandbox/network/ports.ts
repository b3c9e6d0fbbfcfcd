import { readdirSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { readOrEmpty, runProgram } from "../programs.ts";

const LISTEN = "0A";

/** The listening TCP sockets in that process's network namespace. The kernel takes milliseconds to list them. */
export async function listeners(pid: number): Promise<{ port: number; inode: string }[]> {
  const read = (table: string): Promise<string> => readFile(`/proc/${pid}/net/${table}`, "utf8").catch(() => "");
  return (await Promise.all([read("tcp"), read("tcp6")]))
    .flatMap((table) => table.split("\n"))
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === LISTEN)
    .map((fields) => ({ port: Number.parseInt(fields[1]?.split(":")[1] ?? "", 16), inode: fields[9] ?? "" }));
}

export function ascending(ports: number[]): number[] {
  return [...new Set(ports)].sort((a, b) => a - b);
}

/** Without a network namespace, the ports that count are those which our own process groups hold. */
export async function portsOfGroups(groups: number[]): Promise<number[]> {
  if (groups.length === 0) return [];
  if (process.platform !== "linux") {
    // lsof exits with status 1 when it finds nothing.
    const script = 'lsof -nP -a -iTCP -sTCP:LISTEN -g "$1" -Fn || true';
    const listing = await runProgram(["/bin/sh", "-c", script, "sh", groups.join(",")]);
    return ascending([...listing.matchAll(/^n.*:(\d+)$/gm)].map((match) => Number(match[1])));
  }
  const members = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && groups.includes(groupOf(pid)));
  const held = new Set(members.flatMap(openFiles));
  const open = await listeners(process.pid);
  return ascending(open.flatMap(({ port, inode }) => (held.has(`socket:[${inode}]`) ? [port] : [])));
}

function groupOf(pid: string): number {
  const stat = readOrEmpty(`/proc/${pid}/stat`);
  return Number(stat.slice(stat.lastIndexOf(")")).split(" ")[3]);
}

function openFiles(pid: string): string[] {
  try {
    return readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));
  } catch {
    return [];
  }
}
