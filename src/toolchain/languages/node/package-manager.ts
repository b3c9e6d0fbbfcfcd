import { LOCKS } from "package-manager-detector/constants";
import { LOCK_FORMATS } from "../../../sandbox/environment/node.ts";
import { inFolder } from "../../in-folder.ts";
import type { PackageFolder } from "./manifest.ts";

const NAMES = ["pnpm", "yarn", "bun", "npm"] as const;
type Name = (typeof NAMES)[number];

export interface PackageManager {
  name: Name;
  /** As declared, or the major version that its lock file implies. */
  version?: string;
  install: string;
  /** Where the install runs. */
  root: PackageFolder;
  isWorkspace: boolean;
}

const INSTALL: Readonly<Record<Name | "berry", { locked: string; unlocked: string }>> = {
  npm: { locked: "npm ci", unlocked: "npm install --no-package-lock" },
  pnpm: { locked: "pnpm install --frozen-lockfile", unlocked: "pnpm install --no-lockfile" },
  yarn: { locked: "yarn install --frozen-lockfile", unlocked: "yarn install --no-lockfile" },
  // Yarn 2 and later run no script without a lock file. What an install writes is never committed.
  berry: { locked: "yarn install --immutable", unlocked: "yarn install --no-immutable" },
  bun: { locked: "bun install --frozen-lockfile", unlocked: "bun install --no-save" },
};

const WORKSPACE_FILE = "pnpm-workspace.yaml";

interface Lock {
  name: Name;
  text: string;
}

async function locksIn(folder: PackageFolder): Promise<Lock[]> {
  const locks: Lock[] = [];
  for (const name of NAMES) {
    for (const file of Object.keys(LOCKS).filter((key) => LOCKS[key] === name && key !== WORKSPACE_FILE)) {
      const text = await folder.read(file);
      if (text !== undefined) locks.push({ name, text });
    }
  }
  return locks;
}

function versionOf(lock: Lock | undefined): string | undefined {
  const start = lock?.text.split("\n", 9).join("\n") ?? "";
  const format = LOCK_FORMATS.find(({ name, line }) => name === lock?.name && new RegExp(line, "m").test(start));
  return format?.major ?? (lock?.name === "yarn" ? "1" : undefined);
}

/** Where the install runs: the app's folder, unless it has no lock file and a workspace lies above it. */
async function installRoot([app, ...above]: readonly [PackageFolder, ...PackageFolder[]]): Promise<{
  root: PackageFolder;
  locks: Lock[];
}> {
  const locks = await locksIn(app);
  for (const folder of locks.length > 0 ? [] : above) {
    if (folder.manifest?.workspaces || folder.has(WORKSPACE_FILE))
      return { root: folder, locks: await locksIn(folder) };
  }
  return { root: app, locks };
}

export async function detectPackageManager(
  folders: readonly [PackageFolder, ...PackageFolder[]],
  stated: readonly string[],
): Promise<PackageManager> {
  const { root, locks } = await installRoot(folders);
  // Corepack, too, takes the nearest declaration, but a lock file further down shows a project of its own.
  const reach = locks.length > 0 ? folders.slice(0, folders.indexOf(root) + 1) : folders;
  const field = reach.find(({ manifest }) => manifest?.packageManager)?.manifest?.packageManager;
  const [, declared, declaredVersion] = /^\^?(\w+)(?:@\^?(\d[\w.-]*))?/.exec(field ?? "") ?? [];
  const name =
    NAMES.find((known) => known === declared) ?? locks[0]?.name ?? (root.has(WORKSPACE_FILE) ? "pnpm" : "npm");
  const lock = locks.find((candidate) => candidate.name === name);
  const version = (name === declared && declaredVersion) || versionOf(lock);
  const dialect = name === "yarn" && Number.parseInt(version ?? "1", 10) > 1 ? "berry" : name;
  // Where CI never runs `npm ci`, nothing has kept the lock file complete enough for it.
  const inCi = (command: RegExp): boolean => stated.some((text) => command.test(text));
  const isLoose = name === "npm" && lock && inCi(/^npm (i|install)( --(?!global)\S+)*$/) && !inCi(/^npm ci\b/);
  const install = isLoose ? "npm install --no-save" : INSTALL[dialect][lock ? "locked" : "unlocked"];
  const isWorkspace = Boolean(root.manifest?.workspaces) || root.has(WORKSPACE_FILE);
  return { name, version, install: inFolder(folders[0], root, install), root, isWorkspace };
}
