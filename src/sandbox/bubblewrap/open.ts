import { realpathSync } from "node:fs";
import { posix } from "node:path";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import type { Backend, Job, Launch, OnClose } from "../backend.ts";
import { readHostSettings } from "../environment/host-settings.ts";
import { findNode, nodePaths } from "../environment/node.ts";
import { foldersIn, prepareFolders, prepareVariables } from "../environment/prepare.ts";
import { proxyFetch } from "../network/fetch-proxy.ts";
import { openNetwork } from "../network/open.ts";
import { ascending, listeners } from "../network/ports.ts";
import { writeBrowserWrapper } from "../process/browser-wrapper.ts";
import { findProgram, requireProgram, SYSTEM_PATH } from "../programs.ts";
import { NO_PROJECT, type ProjectEnvironment, type SandboxOptions } from "../sandbox.ts";
import { type Confinement, confine } from "./confine.ts";
import { startHolder } from "./holder.ts";
import { INSIDE, isSystemPath, privateMounts, readOnly, systemMounts, TREE_ROOT } from "./mounts.ts";
import { makeScratch } from "./overlay.ts";
import { Readers } from "./readers.ts";

export async function openBubblewrap(options: SandboxOptions, onClose: OnClose): Promise<Backend> {
  const { policy, stateDir, cacheDir, redact } = options;
  const programs = findPrograms(policy.hostEnv);
  const node = findNode();
  const settings = readHostSettings(policy.hostEnv, node);
  const holder = await startHolder(programs, stateDir);
  onClose(holder.close);
  const confinement: Confinement = { holder, programs, system: await systemMounts(stateDir), limits: policy };
  const network = openNetwork({ holder, options, node, settings, onClose });

  const onHost = foldersIn(stateDir, cacheDir);
  const tools = toolsOutsideSystem(policy.hostEnv);
  const fetching = await proxyFetch(onHost.tools, INSIDE.tools);
  const mounts = [
    ...(await privateMounts(stateDir)),
    ...["--bind", cacheDir, INSIDE.cache, "--ro-bind", onHost.tools, INSIDE.tools],
    ...fetching.mounts,
  ];
  const proxy = { http: network.proxy, https: network.proxy, bypass: "localhost,127.0.0.1,::1,0.0.0.0,sandbox" };
  const parts = { onHost, inside: INSIDE, settings, policy, programs: tools, path: SYSTEM_PATH, proxy };
  await prepareFolders(parts);
  const prepare = async (project: ProjectEnvironment): Promise<{ mounts: string[]; env: Record<string, string> }> => ({
    mounts: readOnly([...policy.toolchains, ...project.toolchains, ...nodePaths(node), ...Object.values(tools)]),
    env: { USER: "sandbox", ...(await prepareVariables(parts, project))(TREE_ROOT) },
  });
  let current = await prepare(NO_PROJECT);
  const launch = async (job: Job): Promise<Launch> => {
    await network.ready;
    return confine(confinement, {
      ...job,
      mounts: [...mounts, ...treeMounts(job), ...current.mounts],
      cwd: posix.join(TREE_ROOT, job.cwd),
      env: fetching.preload({ ...current.env, ...job.env }),
    });
  };
  const readers = new Readers(launch);
  onClose(async () => readers.forget());

  return {
    configure: async (project) => {
      await network.allowRegistries(project.registries);
      current = await prepare(project);
      readers.forget();
    },
    shell: programs.bash,
    rootOf: () => TREE_ROOT,
    sharesBy: "mount",
    launch: (job) => (job.readOnly && Object.keys(job.env).length === 0 ? readers.launch(job) : launch(job)),
    scratch: async (dir, folder) => {
      const scratch = await makeScratch({ confinement, node, mount: programs.mount, redact }, dir, folder);
      const release = (): Promise<void> => {
        readers.forget(scratch.dir);
        return scratch.release();
      };
      return { ...scratch, release };
    },
    browserWrapper: async (executable) => {
      await network.ready;
      const { executablePath, stopWatching } = await writeBrowserWrapper(confinement, stateDir, executable);
      onClose(stopWatching);
      return { executablePath, proxy: network.proxy };
    },
    listeningPorts: async () =>
      ascending((await listeners(holder.pid)).flatMap(({ port }) => (network.ports.includes(port) ? [] : [port]))),
    blockedHosts: network.blockedHosts,
    unreachableHosts: network.unreachableHosts,
  };
}

function treeMounts({ source, readOnly }: Job): string[] {
  const bind = readOnly ? "--ro-bind" : "--bind";
  const shared = Object.entries(source.shared ?? {}).flatMap(([name, dir]) => [bind, dir, `${TREE_ROOT}/${name}`]);
  return [bind, source.dir, TREE_ROOT, ...shared];
}

function findPrograms(env: Environment): Record<"bwrap" | "bash" | "nsenter" | "mount" | "setsid", string> {
  if (process.platform !== "linux") {
    throw new Fault(
      "sandbox-unavailable",
      `The sandbox needs Linux, and this system is ${process.platform}.`,
      "Run Orchestrate in its container image or a Linux machine. For a repository that you trust, ORCHESTRATE_SANDBOX=none runs without a sandbox.",
      { reach: "run" },
    );
  }
  return {
    bwrap: requireProgram("bwrap", "bubblewrap", env.PATH),
    nsenter: requireProgram("nsenter", "util-linux", env.PATH),
    mount: findProgram("mount", env.PATH) ?? requireProgram("mount", "util-linux", SYSTEM_PATH),
    // These programs run inside the sandbox, which has only the system's folders.
    bash: requireProgram("bash", "bash", "/usr/bin:/bin"),
    setsid: requireProgram("setsid", "util-linux", "/usr/bin:/bin"),
  };
}

/** The agents' tools need git and ripgrep, which some operators have only in a folder of their own. */
function toolsOutsideSystem(env: Environment): Record<string, string> {
  const found = ["git", "rg"].flatMap((name) => {
    const system = findProgram(name, SYSTEM_PATH);
    const path = system && isSystemPath(realpathSync(system)) ? undefined : findProgram(name, env.PATH);
    return path ? [[name, realpathSync(path)]] : [];
  });
  return Object.fromEntries(found);
}
