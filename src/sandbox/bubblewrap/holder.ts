import type { Readable } from "node:stream";
import { Fault, messageOf } from "../../core/fault.ts";
import { type Child, Spawner } from "../process/spawner.ts";
import { REMOVE_SCRIPT, readOrEmpty, runProgram, SYSTEM_PATH } from "../programs.ts";

export const START_TIMEOUT_MS = 120_000;

/** Keeps a sandbox's user, network, mount and PID namespaces alive. It runs none of a repository's code. */
export interface Holder {
  pid: number;
  /** The file system with the holder's mounts, as this process reaches it. */
  root: string;
  spawner: Spawner;
  /** The start of a command line that runs in the holder's namespaces, as their root. */
  enter(): string[];
  close(): Promise<void>;
}

/**
 * The holder lives while its input is open, so it ends with this process however that ends. The kernel then kills
 * everything in its PID namespace, and the shell around it removes the sandbox's files.
 */
export async function startHolder(programs: { bwrap: string; nsenter: string }, stateDir: string): Promise<Holder> {
  const holder = [
    ...[programs.bwrap, "--unshare-user", "--unshare-net", "--unshare-pid", "--uid", "0", "--gid", "0"],
    ...["--cap-drop", "ALL", "--die-with-parent", "--dev-bind", "/", "/", "--info-fd", "3"],
    ...["/bin/sh", "-c", "echo ready && exec cat"],
  ];
  // A holder that never started leaves the folder to its caller, which is still writing there.
  const script = `(shift; exec "$@") || exit; exec >/dev/null 2>&1; ${REMOVE_SCRIPT} || { sleep 1; ${REMOVE_SCRIPT}; }`;
  const spawner = Spawner.shared();
  const options = { env: { PATH: SYSTEM_PATH }, cwd: "/", stdio: "iooo" };
  const child = await spawner.spawn(["/bin/sh", "-c", script, "sh", stateDir, ...holder], options);
  const ended = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  const close = async (): Promise<void> => {
    child.stdin?.destroy();
    await ended;
  };
  const [[, pid]] = await Promise.all([
    awaitText(child, child.stdio[3] as Readable, /"child-pid": (\d+)\D/),
    awaitText(child, child.stdout, /ready/),
  ]).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const enter = (): string[] => {
    // Once the holder has ended, its process id may belong to another process.
    if (child.exitCode !== null) throw holderGone();
    return [programs.nsenter, "-t", String(pid), "-U", "-n", "-m", "-p", "--preserve-credentials", "--"];
  };
  await runProgram([...enter(), "/bin/sh", "-c", holderMounts()]).catch(async (error: unknown) => {
    await close();
    throw diagnose(messageOf(error));
  });
  return { pid: Number(pid), root: `/proc/${pid}/root`, spawner, enter, close };
}

/**
 * The holder cannot make these mounts itself: since Ubuntu 25.04, AppArmor denies every capability to bubblewrap's
 * children. A process that enters its namespaces from outside is no such child.
 */
function holderMounts(): string {
  // bubblewrap's own `--proc` covers parts of /proc, and the kernel would then refuse each command a /proc.
  const proc = "mount -t proc proc /proc";
  // A command run by root owns the host's device files, and could change their modes through a writable mount.
  return process.getuid?.() === 0 ? `${proc} && mount -o remount,bind,ro /dev` : proc;
}

/** Waits until a part of the sandbox reports that it is up, and explains the failure if it ends instead. */
function awaitText(child: Child, stream: Readable | null, pattern: RegExp): Promise<RegExpExecArray> {
  return new Promise((resolve, reject) => {
    let text = "";
    let log = "";
    const keepLog = (chunk: Buffer): void => {
      log += chunk;
    };
    const finish = (match?: RegExpExecArray): void => {
      clearTimeout(timer);
      child.stderr?.off("data", keepLog);
      child.off("close", fail);
      if (match) resolve(match);
      else reject(diagnose(log + text));
    };
    const fail = (): void => finish();
    const timer = setTimeout(fail, START_TIMEOUT_MS);
    child.on("close", fail);
    child.stderr?.on("data", keepLog);
    stream?.on("data", (chunk: Buffer) => {
      text += chunk;
      const match = pattern.exec(text);
      if (match) finish(match);
    });
  });
}

function holderGone(): Fault {
  const remedy = "Resume the run. If this happens again, look in the system's log for what ends the process.";
  return new Fault("sandbox-broken", "The process that holds the sandbox has ended.", remedy, { reach: "run" });
}

const DOCKER =
  "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";
const WITHOUT = "For a repository that you trust, ORCHESTRATE_SANDBOX=none runs without a sandbox.";

const APPARMOR_PROFILE = "/etc/apparmor.d/bwrap-userns-restrict";
const SWITCHES = [
  { name: "kernel.apparmor_restrict_unprivileged_userns", blocking: "1", cure: "0" },
  { name: "kernel.unprivileged_userns_clone", blocking: "0", cure: "1" },
  { name: "user.max_user_namespaces", blocking: "0", cure: "15000" },
];

/** Turns what bubblewrap or nsenter said into a cause and a fix. `read` reads a file under /proc or /sys. */
export function diagnose(log: string, read: (path: string) => string = readOrEmpty): Fault {
  const fault = (message: string, remedy: string): Fault =>
    new Fault("sandbox-unavailable", message, `${remedy} ${WITHOUT}`, { reach: "run", log });
  if (log.includes("Unknown option")) {
    return fault("This bubblewrap is too old for the sandbox.", "Install bubblewrap 0.8 or later.");
  }
  const said = `The sandbox could not start: ${log.trim().split("\n")[0] || "bubblewrap ended without a word"}`;
  if (!/namespace|not permitted|permission denied|[ug]id map/i.test(log)) {
    return fault(said, "Check that the data folder is writable and that its disk has room.");
  }
  const off = SWITCHES.find(({ name, blocking }) => read(`/proc/sys/${name.replace(".", "/")}`).trim() === blocking);
  if (!off && read(APPARMOR_PROFILE) !== "") {
    const unload = `On the host, run \`sudo apparmor_parser -R ${APPARMOR_PROFILE}\``;
    const keep = "and link that file into /etc/apparmor.d/disable/ to keep it unloaded";
    return fault(said, `This system has an AppArmor profile that restricts bubblewrap. ${unload}, ${keep}.`);
  }
  if (!off) return fault(said, `It needs user namespaces, and a /proc of its own. ${DOCKER}`);
  return fault(
    said,
    `This system restricts user namespaces, as Ubuntu does since 23.10. On the host, run \`sudo sysctl -w ${off.name}=${off.cure}\`, and put that setting in /etc/sysctl.d to keep it. ${DOCKER}`,
  );
}
