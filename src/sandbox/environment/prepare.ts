import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { stringify as stringifyIni } from "ini";
import { NO_PROJECT, type ProjectEnvironment, type SandboxPolicy } from "../sandbox.ts";
import { type HostSettings, systemCertificates } from "./host-settings.ts";
import { findNode, launchers, type NodeInstallation, nodeIn } from "./node.ts";

/** A sandbox's own folders. */
export interface Folders {
  home: string;
  tmp: string;
  cache: string;
  /** Launchers and certificates. */
  tools: string;
}

export interface EnvironmentParts {
  onHost: Folders;
  /** The same folders, as commands see them. */
  inside: Folders;
  settings: HostSettings;
  /** Further programs for the PATH, by name. */
  programs: Record<string, string>;
  policy: Pick<SandboxPolicy, "toolchains" | "env">;
  path: string;
  proxy: HostSettings["upstream"];
}

export function foldersIn(stateDir: string, cache: string): Folders {
  return { home: join(stateDir, "home"), tmp: join(stateDir, "tmp"), tools: join(stateDir, "tools"), cache };
}

/** The variables that a command starts with, given where it sees the tree. */
export type Variables = (treeRoot: string) => Record<string, string>;

/** Writes the certificates and the package managers' settings. */
export async function prepareFolders(parts: EnvironmentParts): Promise<void> {
  const { onHost, settings } = parts;
  await mkdir(onHost.tools, { recursive: true });
  await Promise.all([
    writeFile(join(onHost.tools, "ca.pem"), `${systemCertificates()}\n${settings.certificates}\n`),
    ...Object.entries(homeFiles(parts)).map(async ([name, text]) => {
      await mkdir(dirname(join(onHost.home, name)), { recursive: true });
      await writeFile(join(onHost.home, name), text);
    }),
  ]);
}

/** Writes the launchers for a project's Node into a new folder, since running commands may be using the old ones. */
export async function prepareVariables(parts: EnvironmentParts, project: ProjectEnvironment): Promise<Variables> {
  const { onHost, inside, programs, policy } = parts;
  const node = findNode([...project.toolchains, ...policy.toolchains]);
  const bin = join(onHost.tools, project === NO_PROJECT ? "bin" : `bin-${randomUUID()}`);
  await mkdir(bin);
  const links = Object.entries({ ...programs, node: node.executable });
  await Promise.all([
    ...links.map(([name, target]) => symlink(target, join(bin, name))),
    ...Object.entries(launchers(node)).map(([name, script]) =>
      writeFile(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 }),
    ),
  ]);
  const own = join(inside.tools, basename(bin));
  const binsOf = (toolchains: string[]): string[] => toolchains.map((folder) => join(folder, "bin"));
  // The launchers stand in for a supplied Node's own npm, so that `packageManager` is still honoured.
  const supplied = project.toolchains.flatMap((folder) => [
    ...(existsSync(nodeIn(folder)) ? [own] : []),
    join(folder, "bin"),
  ]);
  const path = [...supplied, ...binsOf(policy.toolchains), own, parts.path];
  const env = { ...variables(parts, node), ...policy.env, ...project.env };
  return (root) => ({ PATH: [...project.paths.map((folder) => join(root, folder)), ...path].join(":"), ...env });
}

/**
 * Package managers are configured by files, not variables, so that a repository's own settings win and no tool warns of
 * another's options.
 */
function homeFiles({ inside, settings, proxy }: EnvironmentParts): Record<string, string> {
  const lines = (values: Record<string, string | undefined>, separator: string): string =>
    Object.entries(values)
      .flatMap(([key, value]) => (value ? [`${key}${separator}${JSON.stringify(value)}\n`] : []))
      .join("");
  const yarn = { npmRegistryServer: settings.yarnRegistry, httpProxy: proxy.http, httpsProxy: proxy.https };
  return {
    ".npmrc": stringifyIni({ audit: false, fund: false, "update-notifier": false, ...settings.npm }),
    ".config/pnpm/rc": stringifyIni({ "store-dir": join(inside.cache, "pnpm") }),
    // A supplied Node may be another patch than `engines` names, which only Yarn 1 refuses.
    ".yarnrc": `disable-self-update-check true\nignore-engines true\n${lines({ registry: settings.yarnRegistry }, " ")}`,
    ".yarnrc.yml": `enableTelemetry: false\n${lines({ ...yarn, globalFolder: join(inside.cache, "yarn-berry") }, ": ")}`,
    ".gitconfig": "[user]\n\tname = Sandbox\n\temail = sandbox@localhost\n[init]\n\tdefaultBranch = main\n",
  };
}

function variables({ inside, settings, proxy }: EnvironmentParts, node: NodeInstallation): Record<string, string> {
  const proxies = Object.entries({ http_proxy: proxy.http, https_proxy: proxy.https, no_proxy: proxy.bypass }).flatMap(
    ([name, value]) => (value ? [name, name.toUpperCase()].map((spelling) => [spelling, value]) : []),
  );
  const trust = [
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
  ];
  return {
    HOME: inside.home,
    TMPDIR: inside.tmp,
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    TERM: "dumb",
    // Under CI, test runners do not watch, and dev servers do not quit when their input is closed.
    CI: "true",
    NO_COLOR: "1",
    PAGER: "cat",
    GIT_PAGER: "cat",
    GIT_EDITOR: "true",
    GIT_TERMINAL_PROMPT: "0",
    DO_NOT_TRACK: "1",
    NEXT_TELEMETRY_DISABLED: "1",
    npm_config_cache: join(inside.cache, "npm"),
    pnpm_config_store_dir: join(inside.cache, "pnpm"),
    XDG_CACHE_HOME: inside.cache,
    ...(node.headers && { npm_package_config_node_gyp_nodedir: node.headers }),
    // node-gyp compiles on one core unless it is told otherwise.
    JOBS: String(Math.min(availableParallelism(), 4)),
    COREPACK_HOME: join(inside.cache, "corepack"),
    COREPACK_ENABLE_AUTO_PIN: "0",
    COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
    COREPACK_DEFAULT_TO_LATEST: "0",
    ...settings.corepack,
    ...Object.fromEntries(proxies),
    ...Object.fromEntries(trust.map((name) => [name, join(inside.tools, "ca.pem")])),
  };
}
