import { readFileSync } from "node:fs";

/** For a settings file that may not exist, and for /proc, where a process may end between any two reads. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
