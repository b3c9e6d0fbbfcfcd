import { spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import type { Launch } from "../backend.ts";
import { exceededLimit, type Init, type Limits, parseInit, threadLimit, waitForExit } from "../process/usage.ts";
import { SYSTEM_PATH } from "../programs.ts";
import type { Holder } from "./holder.ts";
import { ISOLATION, REMOUNT_READ_ONLY, setVariables } from "./mounts.ts";

export interface Confinement {
  holder: Holder;
  programs: { bwrap: string; bash: string; setsid: string };
  /** What every process sees. */
  system: string[];
  limits: Limits;
}

export interface ConfinedCommand {
  argv: readonly string[];
  mounts: string[];
  cwd: string;
  env: Record<string, string>;
  piped: boolean;
  keepInputOpen?: boolean;
}

/** Closes descriptors above our own 5. Our parent may have left some open, and bubblewrap would pass them on. */
const CLOSE_INHERITED = "cd /proc/self/fd || exit; for n in *; do ((n > 5)) && exec {n}>&-; done; cd /";

/** When the machine runs out of memory between two measurements, the kernel picks the command and not the worker. */
const RAISE_OOM_SCORE = "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null";

/** Node's pipes are sockets, on which `>/dev/stderr` fails. A true pipe also keeps the two streams in order. */
const THROUGH_PIPE = 'exec 6>&1; exit "$({ { "$@" 2>&1 6>&- 7>&-; echo $? >&7; } | cat >&6; } 7>&1)"';

/** Starts a command in namespaces of its own, inside the holder's. */
export function confine(confinement: Confinement, command: ConfinedCommand): Launch {
  const { holder, programs, system, limits } = confinement;
  // A new session is made here and not by bubblewrap, whose init must stay in the process group that we kill.
  const inner = `${capThreads(confinement)}; echo >&5; exec 5>&-; cd "$1" || exit; shift; exec "$@"`;
  const [program = "", ...args] = [
    ...bubblewrapInHolder(confinement, command.piped ? undefined : THROUGH_PIPE),
    ...["--args", "3", "--info-fd", "4", "--"],
    ...[programs.setsid, "/bin/sh", "-c", inner, "sh", command.cwd, ...command.argv],
  ];
  // The command can read its init's environment, so nothing of the host's is passed on.
  const child = spawn(program, args, {
    env: { PATH: SYSTEM_PATH },
    cwd: "/",
    detached: true,
    stdio: [command.piped || command.keepInputOpen ? "pipe" : "ignore", "pipe", "pipe", "pipe", "pipe", "pipe"],
  });
  const [optionsPipe, infoPipe, enteredPipe] = (child.stdio ?? []).slice(3) as Duplex[];
  // The options go through a pipe, so that granted secrets are in no argument list.
  const options = [...ISOLATION, ...system, ...command.mounts, ...REMOUNT_READ_ONLY, ...setVariables(command.env)];
  optionsPipe?.on("error", () => {}).end(options.map((option) => `${option}\0`).join(""));
  optionsPipe?.resume();
  let info = "";
  infoPipe?.on("data", (chunk: Buffer) => {
    info += chunk;
  });
  const withInit = async <T>(use: (init: Init) => Promise<T>): Promise<T | undefined> => {
    const init = parseInit(info, `${holder.root}/proc`);
    return init && use(init);
  };
  return {
    child,
    entered: new Promise((resolve) => {
      enteredPipe?.on("data", () => resolve(true)).on("close", () => resolve(false));
      child.on("error", () => resolve(false));
    }),
    exceededLimit: () => withInit((init) => exceededLimit(init, limits)),
    waitForExit: () => withInit(waitForExit),
  };
}

/** A command line up to bubblewrap's options. `start` is the shell text that starts it. */
export function bubblewrapInHolder({ holder, programs }: Confinement, start = 'exec "$@"'): string[] {
  const script = `${CLOSE_INHERITED}; ${RAISE_OOM_SCORE}; ${start}`;
  // With a socket for its input, bash would read the operator's .bashrc.
  return [...holder.enter(), programs.bash, "--norc", "-c", script, "bash", programs.bwrap];
}

/** Shell text that limits threads, which dash calls -p. It fails harmlessly where the operator's own limit is lower. */
export function capThreads({ limits }: Confinement): string {
  return `{ ulimit -c 0; ulimit -u ${threadLimit(limits)} || ulimit -p ${threadLimit(limits)}; } 2>/dev/null`;
}
