import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify as stringifyIni } from "ini";
import { type HostSettings, systemCertificates } from "./host-settings.ts";
import type { NodeInstallation } from "./node.ts";
import { launchers } from "./node.ts";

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
  node: NodeInstallation;
  settings: HostSettings;
  /** Further programs for the PATH, by name. */
  programs: Record<string, string>;
  toolchains: string[];
  path: string;
  proxy: HostSettings["upstream"];
}

export function foldersIn(stateDir: string, cache: string): Folders {
  return { home: join(stateDir, "home"), tmp: join(stateDir, "tmp"), tools: join(stateDir, "tools"), cache };
}

/** Fills the home and tools folders, and gives every variable that a command starts with. */
export async function prepareEnvironment(parts: EnvironmentParts): Promise<Record<string, string>> {
  const { onHost, node, programs, settings } = parts;
  const bin = join(onHost.tools, "bin");
  await mkdir(bin, { recursive: true });
  const links = Object.entries({ ...programs, node: node.executable });
  await Promise.all([
    ...links.map(([name, target]) => symlink(target, join(bin, name))),
    ...Object.entries(launchers(node)).map(([name, script]) =>
      writeFile(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 }),
    ),
    writeFile(join(onHost.tools, "ca.pem"), `${systemCertificates()}\n${settings.certificates}\n`),
    ...Object.entries(homeFiles(parts)).map(async ([name, text]) => {
      await mkdir(dirname(join(onHost.home, name)), { recursive: true });
      await writeFile(join(onHost.home, name), text);
    }),
  ]);
  return variables(parts);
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
    ".yarnrc": `disable-self-update-check true\n${lines({ registry: settings.yarnRegistry }, " ")}`,
    ".yarnrc.yml": `enableTelemetry: false\n${lines({ ...yarn, globalFolder: join(inside.cache, "yarn-berry") }, ": ")}`,
    ".gitconfig": "[user]\n\tname = Sandbox\n\temail = sandbox@localhost\n[init]\n\tdefaultBranch = main\n",
  };
}

function variables({ inside, node, settings, toolchains, path, proxy }: EnvironmentParts): Record<string, string> {
  const proxies = Object.entries({ http_proxy: proxy.http, https_proxy: proxy.https, no_proxy: proxy.bypass }).flatMap(
    ([name, value]) => (value ? [name, name.toUpperCase()].map((spelling) => [spelling, value]) : []),
  );
  const trust = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"];
  return {
    PATH: [...toolchains.map((folder) => join(folder, "bin")), join(inside.tools, "bin"), path].join(":"),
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
    COREPACK_HOME: join(inside.cache, "corepack"),
    COREPACK_ENABLE_AUTO_PIN: "0",
    COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
    COREPACK_DEFAULT_TO_LATEST: "0",
    ...settings.corepack,
    ...Object.fromEntries(proxies),
    ...Object.fromEntries(trust.map((name) => [name, join(inside.tools, "ca.pem")])),
  };
}
