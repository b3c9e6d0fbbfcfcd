import { posix } from "node:path";
import type { CallEffect } from "../../agent/agent.ts";
import { renderPrompt } from "../../config/prompts.ts";
import { isSnapshot } from "../../toolchain/files.ts";
import type { WriteWatcher } from "../../workspace/workspace.ts";

const LISTED_PATHS = 10;
const LEFTOVER = /(?:^|\/)nohup\.out$|\.(?:log|pid|tmp|bak|orig|rej)$/;
/** Looking through installed packages is slow, and installs write there by right. So only a command that names them counts. */
const PACKAGES = /node_modules|bower_components|site-packages|vendor\/bundle/;
/** A command that is sent to the background, or whose errors are captured with its output. */
const LOGGED_COMMAND = /(?<![&>])&\s*$|2>&1|&>|\|&/;

/** Commands write these files for later test runs to compare with, so they belong in the commit. */
export function isTestData(path: string): boolean {
  return isSnapshot(path) || /(?:^|\/)(?:testdata|_*fixtures_*|cassettes)\//.test(path);
}

/** Returns a test for the new files that are only logs or leftovers of this shell command. */
export function outputOf(command: string): (path: string) => boolean {
  const logs = command.split(/&&|[;\n]|(?<=[^&>|]&)\s/).flatMap((part) => {
    const target = LOGGED_COMMAND.test(part)
      ? /(?:>|\btee(?: -a)? )\s*["']?([^\s"'&|>]+)/g
      : /2>>?\s*["']?([^\s"'&|>]+)/g;
    return [...part.matchAll(target)].map(([, path = ""]) => posix.basename(path));
  });
  return (path) => !isTestData(path) && (LEFTOVER.test(path) || logs.includes(posix.basename(path)));
}

/** What to tell an agent about the files of its last call that the commit will not hold. */
export async function warningsFor(watch: WriteWatcher, change: CallEffect, isTestRun: boolean): Promise<string[]> {
  const { written, command, ran } = change;
  const namesPackages = PACKAGES.test(`${ran?.cwd} ${command}`);
  const unheld = await watch(
    command && !isTestRun ? { isOutput: outputOf(command), startedAt: ran?.at, namesPackages } : { written },
  );
  // Nobody expects a test run's coverage reports and caches to be committed.
  const news = unheld.filter(({ reason }) => !isTestRun || reason !== "ignored");
  return [...new Set(news.map(({ reason }) => reason))].map((reason) => {
    const paths = news.filter((file) => file.reason === reason).map(({ path }) => path);
    const more = paths.length > LISTED_PATHS ? ` and ${paths.length - LISTED_PATHS} more` : "";
    return renderPrompt("unheld-files", { [reason]: { paths: paths.slice(0, LISTED_PATHS).join(", ") + more } });
  });
}
