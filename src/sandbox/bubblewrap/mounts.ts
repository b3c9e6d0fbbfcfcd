import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Folders } from "../environment/prepare.ts";
import { readOrEmpty } from "../programs.ts";

export const TREE_ROOT = "/w";
export const INSIDE: Folders = { home: "/home/sandbox", tmp: "/tmp", cache: "/cache", tools: "/run/orchestrate" };

const SOFTWARE = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include"];

/**
 * The system's software. It leaves out the rest of /usr: a service and its keys are often kept in /usr/src, and npm's
 * tokens in /usr/etc or /usr/local/etc.
 */
const SYSTEM = ["/usr", "/usr/local", ""].flatMap((prefix) => SOFTWARE.map((name) => `${prefix}/${name}`));

const SETTINGS_FOLDERS = [
  ...["alternatives", "fonts", "crypto-policies", "ssl/certs", "pki/tls/certs", "pki/ca-trust", "ca-certificates"],
  // Debian's Chromium launcher stops without this folder, and a repository's own tests may start Chromium.
  "chromium.d",
].map((name) => `/etc/${name}`);

const SETTINGS_FILES = ["ld.so.cache", "os-release", "protocols", "services", "ssl/cert.pem", "ssl/openssl.cnf"];

const OWN_ETC: Record<string, string> = {
  // PostgreSQL, git and Node's os.userInfo() fail for a user without an entry.
  passwd: `sandbox:x:1000:1000:Sandbox:${INSIDE.home}:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n`,
  group: "sandbox:x:1000:\nnogroup:x:65534:\n",
  // Vite does not start without /etc/hosts.
  hosts: "127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
  "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
};

/**
 * bubblewrap's options for what every process inside sees, all of it read-only. It reads the whole mount table after each
 * mount, which is half of its time. So the single files of /etc are links into one mounted folder.
 */
export async function systemMounts(stateDir: string): Promise<string[]> {
  const [etc, inside] = [join(stateDir, "etc"), "/etc/sandbox"];
  const copied = SETTINGS_FILES.filter((name) => readOrEmpty(`/etc/${name}`) !== "");
  await mkdir(join(etc, "ssl"), { recursive: true });
  await Promise.all([
    ...Object.entries(OWN_ETC).map(([name, text]) => writeFile(join(etc, name), text)),
    ...copied.map((name) => copyFile(`/etc/${name}`, join(etc, name))),
  ]);
  const system = SYSTEM.filter(existsSync).flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
  );
  return [
    ...system,
    ...readOnly([...SETTINGS_FOLDERS, "/sys/devices/system/cpu"]),
    ...["--ro-bind", etc, inside],
    ...[...Object.keys(OWN_ETC), ...copied].flatMap((name) => ["--symlink", join(inside, name), `/etc/${name}`]),
    ...["--proc", "/proc", "--dev", "/dev"],
  ];
}

/** Mounts the home and temporary folders from disk. In a tmpfs they would use memory that no process is charged for. */
export async function privateMounts(folder: string): Promise<string[]> {
  const places = Object.entries({ home: INSIDE.home, tmp: INSIDE.tmp, shm: "/dev/shm", run: "/var/run/postgresql" });
  await Promise.all(places.map(([name]) => mkdir(join(folder, name), { recursive: true })));
  return places.flatMap(([name, target]) => ["--bind", join(folder, name), target]);
}

/** Mounts each existing host path read-only at the same path. These options must follow the writable mounts. */
export function readOnly(paths: string[]): string[] {
  const wanted = [...new Set(paths)].filter((path) => !isSystemPath(path) && existsSync(path));
  // Below a writable folder, a command could replace a mount point's parent with a symlink. A tmpfs there prevents it.
  const writable = [INSIDE.tmp, INSIDE.home, INSIDE.cache, TREE_ROOT];
  const pins = wanted.flatMap((path) => new RegExp(`^(?:${writable.join("|")})/[^/]+(?=/)`).exec(path)?.[0] ?? []);
  return [
    ...[...new Set(pins)].flatMap((pin) => ["--tmpfs", pin]),
    ...wanted.flatMap((path) => ["--ro-bind", path, path]),
  ];
}

export function isSystemPath(path: string): boolean {
  return SYSTEM.some((folder) => path === folder || path.startsWith(`${folder}/`));
}

/**
 * These options come last. When Orchestrate runs as root, the user inside owns root's files, and could otherwise write
 * the kernel's settings in /proc/sys.
 */
export const REMOUNT_READ_ONLY = ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"];

export const ISOLATION = [
  ...["--unshare-all", "--share-net", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"],
  ...["--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--die-with-parent", "--clearenv", "--chdir", "/"],
];

export function setVariables(env: Record<string, string>): string[] {
  return Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]);
}
