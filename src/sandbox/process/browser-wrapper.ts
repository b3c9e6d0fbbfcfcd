import { readdirSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, realpath, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { type Confinement, capThreads, RAISE_OOM_SCORE } from "../bubblewrap/confine.ts";
import { INSIDE, ISOLATION, privateMounts, REMOUNT_READ_ONLY, readOnly, setVariables } from "../bubblewrap/mounts.ts";
import { isExecutable, readOrEmpty, runProgram, SYSTEM_PATH, shellWords } from "../programs.ts";
import { closeInherited } from "./spawner.ts";
import { WATCH_INTERVAL_MS } from "./supervise.ts";
import { exceededLimit, isAlive, parseInit } from "./usage.ts";

const BROWSER_SETTINGS = ["/etc/chromium", "/var/cache/fontconfig"];

/** Replaces Playwright's profile folder, which is on the host, with one inside. Playwright never reads that folder. */
const OWN_PROFILE = `for word; do
  shift
  case $word in --user-data-dir=*) word=--user-data-dir=/tmp/profile-$$ ;; esac
  set -- "$@" "$word"
done`;

export function assertBrowser(executable: string): void {
  if (isExecutable(executable)) return;
  const remedy = "Install Chromium, or name the program of one that is installed.";
  throw new Fault("browser-missing", `There is no browser at ${executable}.`, remedy);
}

/** Writes a script that starts the browser inside. It sees no tree, no granted secret and no command's files. */
export async function writeBrowserWrapper(
  confinement: Confinement,
  stateDir: string,
  executable: string,
): Promise<{ executablePath: string; stopWatching(): Promise<void> }> {
  assertBrowser(executable);
  const program = await realpath(executable);
  const folder = await mkdtemp(join(stateDir, "browser-"));
  const launches = join(folder, "launches");
  await mkdir(launches);
  const { holder, programs } = confinement;
  const command = [
    ...["/usr/bin/env", "-i", `PATH=${SYSTEM_PATH}`, ...holder.enter()],
    // With a socket for its input, bash would read the operator's .bashrc.
    ...[programs.bash, "--norc", "-c", `${closeInherited(5)}; ${RAISE_OOM_SCORE}; exec "$@"`, "bash", programs.bwrap],
    ...[...ISOLATION, ...confinement.system, ...(await privateMounts(folder))],
    ...readOnly([...BROWSER_SETTINGS, dirname(program)]),
    ...[
      ...REMOUNT_READ_ONLY,
      ...setVariables({ PATH: SYSTEM_PATH, HOME: INSIDE.home, LANG: "C.UTF-8" }),
      "--info-fd",
      "5",
      "--",
    ],
    ...[programs.setsid, "/bin/sh", "-c", `${capThreads(confinement)}; exec "$@"`, "sh", program],
  ];
  const executablePath = join(folder, "browser");
  const start = `exec ${shellWords(command)} "$@" 5>${shellWords([launches])}/$$`;
  await writeFile(executablePath, ["#!/bin/sh", OWN_PROFILE, start, ""].join("\n"), { mode: 0o700 });
  // A measurement fails only when the sandbox is closing under it.
  const watchdog = setInterval(() => enforceLimits(confinement, launches).catch(() => {}), 2 * WATCH_INTERVAL_MS);
  return { executablePath, stopWatching: async () => clearInterval(watchdog) };
}

/** Playwright starts the wrapper, so each launch writes its process id to a file in `launches`. */
async function enforceLimits({ holder, limits }: Confinement, launches: string): Promise<void> {
  for (const name of readdirSync(launches)) {
    const init = parseInit(readOrEmpty(join(launches, name)), `${holder.root}/proc`);
    if (!init) continue;
    if (!isAlive(init)) rmSync(join(launches, name));
    else if (await exceededLimit(init, limits))
      await runProgram([...holder.enter(), "/bin/sh", "-c", `kill -9 ${init.pid}`]);
  }
}
