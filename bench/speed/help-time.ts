import { execFileSync } from "node:child_process";
import { projectPath } from "../../test/support/server-process.ts";
import { judge, median, whole } from "./figures.ts";

const STARTS = 21;

function startMs(args: string[]): number {
  const times = Array.from({ length: STARTS }, () => {
    const start = performance.now();
    execFileSync(process.execPath, args);
    return performance.now() - start;
  });
  return median(times);
}

export function helpTime(): void {
  const help = startMs([projectPath("dist/cli/main.js"), "--help"]);
  const bare = startMs(["--eval", "0"]);
  judge(`--help answers in ${whole(help)} ms, of which Node's own start is ${whole(bare)}`, "under 200", help < 200);
}
