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

/** When the machine runs out of memory between two measurements, the kernel picks the command and not the worker. */
export const RAISE_OOM_SCORE = "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null";

/** Starts a command in namespaces of its own, inside the holder's. */
export async function confine(confinement: Confinement, command: ConfinedCommand): Promise<Launch> {
  const { holder, programs, system, limits } = confinement;
  const { piped, keepInputOpen } = command;
  // A new session is made here and not by bubblewrap, whose init must stay in the process group that we kill.
  const inner = `${capThreads(confinement)}; echo entered >&5; exec 5>&-; cd "$1" || exit; shift; exec "$@"`;
  const argv = [
    ...[...holder.enter(), programs.bwrap, "--args", "3", "--info-fd", "4", "--"],
    ...[programs.setsid, "/bin/sh", "-c", inner, "sh", command.cwd, ...command.argv],
  ];
  const child = await holder.spawner.spawn(argv, {
    // The command can read its init's environment, so nothing of the host's is passed on.
    env: { PATH: SYSTEM_PATH },
    cwd: "/",
    stdio: `${piped || keepInputOpen ? "i" : "-"}o${piped ? "o" : "-"}io`,
    // One pipe for both streams keeps them in order.
    setUp: `${RAISE_OOM_SCORE}; exec 5>&4 ${piped ? "" : "2>&1"}`,
  });
  const [optionsPipe, infoPipe] = child.stdio.slice(3) as Duplex[];
  // The options go through a pipe, so that granted secrets are in no argument list.
  const options = [...ISOLATION, ...system, ...command.mounts, ...REMOUNT_READ_ONLY, ...setVariables(command.env)];
  optionsPipe?.end(options.map((option) => `${option}\0`).join(""));
  let info = "";
  const entered = new Promise<boolean>((resolve) => {
    infoPipe?.on("close", () => resolve(false));
    infoPipe?.on("data", (chunk: Buffer) => {
      info += chunk;
      if (info.includes("entered")) resolve(true);
    });
  });
  const withInit = async <T>(use: (init: Init) => Promise<T>): Promise<T | undefined> => {
    const init = parseInit(info, `${holder.root}/proc`);
    return init && use(init);
  };
  return {
    child,
    entered,
    exceededLimit: () => withInit((init) => exceededLimit(init, limits)),
    waitForExit: () => withInit(waitForExit),
  };
}

/** Shell text that limits threads, which dash calls -p. It fails harmlessly where the operator's own limit is lower. */
export function capThreads({ limits }: Confinement): string {
  return `{ ulimit -c 0; ulimit -u ${threadLimit(limits)} || ulimit -p ${threadLimit(limits)}; } 2>/dev/null`;
}
