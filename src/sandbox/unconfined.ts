import { spawn } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Fault, messageOf } from "../core/fault.ts";
import type { Backend, Job, Launch, OnClose } from "./backend.ts";
import { awaitCopy } from "./bubblewrap/overlay.ts";
import { readHostSettings } from "./environment/host-settings.ts";
import { findNode } from "./environment/node.ts";
import { foldersIn, prepareFolders, prepareVariables } from "./environment/prepare.ts";
import { copyCommand } from "./files/scratch-copy.ts";
import { isLoopback } from "./network/allow-list.ts";
import { forwarder, listen } from "./network/dial.ts";
import { portsOfGroups } from "./network/ports.ts";
import { assertBrowser } from "./process/browser-wrapper.ts";
import { findProgram, removeFolder, SYSTEM_PATH } from "./programs.ts";
import { NO_PROJECT, type SandboxOptions, type SandboxPolicy } from "./sandbox.ts";

/** Descriptor 3 closes when Orchestrate ends, however it ends, and the reader then kills the command's group. */
const EXIT_WITH_PARENT = '( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec 3<&-; cd "$1" || exit; shift; exec "$@"';

/** Mode `none`: commands run as the operator, with a home of their own and only the listed variables. */
export async function openUnconfined(options: SandboxOptions, onClose: OnClose): Promise<Backend> {
  const { policy, stateDir, cacheDir, redact } = options;
  const node = findNode();
  const settings = readHostSettings(policy.hostEnv, node);
  const folders = foldersIn(stateDir, cacheDir);
  await mkdir(folders.tmp, { recursive: true });
  const path = policy.hostEnv.PATH ?? SYSTEM_PATH;
  const proxy = { ...settings.upstream, bypass: `localhost,127.0.0.1,::1,${settings.upstream.bypass}` };
  const parts = { onHost: folders, inside: folders, settings, policy, programs: {}, path, proxy };
  await prepareFolders(parts);
  let variables = await prepareVariables(parts, NO_PROJECT);
  await openServices(policy.services, onClose);
  const groups = new Set<number>();

  return {
    configure: async (project) => {
      variables = await prepareVariables(parts, project);
    },
    shell: findProgram("bash", path) ?? "/bin/sh",
    rootOf: (dir) => dir,
    sharesBy: "link",
    launch: (job): Launch => {
      const launch = launchOnHost({ ...job, env: { ...variables(job.source.dir), ...job.env } });
      const { pid } = launch.child;
      if (pid !== undefined) {
        groups.add(pid);
        launch.child.once("exit", () => groups.delete(pid));
      }
      return launch;
    },
    scratch: async (dir, folder) => {
      const argv = copyCommand(node.executable, { from: `${dir}/`, to: folder });
      await awaitCopy(launchOnHost({ argv, source: { dir: folder }, cwd: ".", env: {}, piped: false }), redact);
      return { dir: folder, hostDir: folder, release: () => removeFolder(folder) };
    },
    browserWrapper: async (executable) => {
      assertBrowser(executable);
      return { executablePath: executable, proxy: undefined };
    },
    listeningPorts: () => portsOfGroups([...groups]),
    blockedHosts: () => [],
    unreachableHosts: () => [],
  };
}

function launchOnHost({ argv, source, cwd, env, piped, keepInputOpen }: Job): Launch {
  const script = piped ? EXIT_WITH_PARENT : `exec 2>&1; ${EXIT_WITH_PARENT}`;
  const child = spawn("/bin/sh", ["-c", script, "sh", join(source.dir, cwd), ...argv], {
    env,
    detached: true,
    stdio: [piped || keepInputOpen ? "pipe" : "ignore", "pipe", "pipe", "pipe"],
  });
  return {
    child,
    entered: new Promise((resolve) => child.once("spawn", () => resolve(true)).on("error", () => resolve(false))),
    exceededLimit: async () => undefined,
    waitForExit: async () => {},
  };
}

async function openServices(services: SandboxPolicy["services"], onClose: OnClose): Promise<void> {
  for (const service of services) {
    if (isLoopback(service.host) && service.port === service.localPort) continue;
    const close = await listen(forwarder(service), { host: "127.0.0.1", port: service.localPort }).catch((cause) => {
      const message = `The local port ${service.localPort} of a granted service cannot be used: ${messageOf(cause)}`;
      throw new Fault("service-invalid", message, "Without a sandbox it is a port of this machine. Grant a free one.");
    });
    onClose(close);
  }
}
