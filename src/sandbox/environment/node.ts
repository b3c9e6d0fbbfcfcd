import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { shellWords } from "../programs.ts";

/** A Node, and the folders of the packages that came with it. */
export interface NodeInstallation {
  executable: string;
  npm: string | undefined;
  corepack: string | undefined;
  /** The folder whose `include/node` lets node-gyp build without a download. */
  headers: string | undefined;
}

/** The Node of the first toolchain that has one, or else the one that runs Orchestrate. */
export function findNode(toolchains: readonly string[] = []): NodeInstallation {
  const executable = realpathSync(toolchains.map(nodeIn).find(existsSync) ?? process.execPath);
  const prefix = dirname(dirname(executable));
  const bundled = (name: string): string | undefined => {
    const folder = [join(prefix, "lib/node_modules", name), join(prefix, "share/nodejs", name)].find(existsSync);
    return folder && realpathSync(folder);
  };
  const headers = existsSync(join(prefix, "include/node/node.h")) ? prefix : undefined;
  return { executable, npm: bundled("npm"), corepack: bundled("corepack"), headers };
}

export function nodeIn(toolchain: string): string {
  return join(toolchain, "bin/node");
}

/**
 * The paths that Node needs, and not its whole prefix, which may be `~/.local`, with the operator's other files beside
 * it.
 */
export function nodePaths(node: NodeInstallation): string[] {
  const lib = join(dirname(dirname(node.executable)), "lib");
  const linked = existsSync(lib) && readdirSync(lib).some((name) => name.startsWith("libnode.so"));
  const headers = node.headers && join(node.headers, "include/node");
  return [linked ? lib : undefined, node.executable, node.npm, node.corepack, headers].flatMap((path) => path ?? []);
}

export function assertToolchains(folders: string[]): void {
  const wrong = folders.find((path) => !isAbsolute(path) || !statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (wrong === undefined) return;
  throw new Fault(
    "toolchain-missing",
    `The toolchain ${wrong} is not the absolute path of a folder.`,
    "Correct it, or take it off the operator's list of toolchains.",
    { reach: "run" },
  );
}

/**
 * Lock files that corepack's default version cannot install from, by their first lines, and the major version that can.
 */
export const LOCK_FORMATS = [
  { name: "pnpm", file: "pnpm-lock.yaml", line: "^lockfileVersion: .?5[.]3", major: "6" },
  { name: "pnpm", file: "pnpm-lock.yaml", line: "^lockfileVersion: .?5[.]", major: "7" },
  { name: "pnpm", file: "pnpm-lock.yaml", line: "^lockfileVersion: .?6[.]", major: "8" },
  { name: "yarn", file: "yarn.lock", line: "^  version: 4[^.]?$", major: "2" },
  { name: "yarn", file: "yarn.lock", line: "^  version: [56][^.]?$", major: "3" },
  { name: "yarn", file: "yarn.lock", line: "^__metadata:", major: "4" },
] as const;

const MANIFEST = '"$folder/package.json"';
const LOCK_FILES = { npm: "package-lock.json", pnpm: "pnpm-lock.yaml", yarn: "yarn.lock" };

/** The scripts that start each package manager in the version that the project around the working folder asks for. */
export function launchers({ executable, npm, corepack }: NodeInstallation): Record<string, string> {
  const script = (folder: string, file: string): string => `exec ${shellWords([executable, join(folder, file)])}`;
  const bundled = (name: string): string => (npm ? script(npm, `bin/${name}-cli.js`) : `exec ${name}`);
  // Node 25 and later come without corepack.
  const start = corepack
    ? script(corepack, "dist/corepack.js")
    : `${bundled("npx")} --yes --package corepack@0.34 -- corepack`;
  const viaCorepack = (name: string): string => `NODE_USE_ENV_PROXY=1 ${start} ${name} "$@"`;

  const forNpm = (name: string): string => {
    const declared = `grep -Eqs '"packageManager" *: *"npm@[0-9]+[.][0-9]+[.][0-9]' ${MANIFEST} && ${viaCorepack(name)}`;
    return `${upToProject([declared], LOCK_FILES.npm)}${bundled(name)} "$@"`;
  };
  const forOther = (name: string, manager: "pnpm" | "yarn"): string => {
    const implied = LOCK_FORMATS.filter((format) => format.name === manager).map(
      ({ file, line, major }) =>
        `head -n 9 "$folder/${file}" 2>/dev/null | grep -Eq '${line}' && ${viaCorepack(`${name}@${major}`)}`,
    );
    // Yarn 1 starts the version of Yarn that a repository has checked in.
    const isPinned = `grep -Eqs '"packageManager"|^yarnPath:' ${MANIFEST} "$folder/.yarnrc.yml" && break`;
    return `${upToProject([isPinned, ...implied], LOCK_FILES[manager])}${viaCorepack(name)}`;
  };
  return {
    ...(npm && { npm: forNpm("npm"), npx: forNpm("npx") }),
    ...(corepack && { corepack: viaCorepack("") }),
    ...{ pnpm: forOther("pnpm", "pnpm"), pnpx: forOther("pnpx", "pnpm") },
    ...{ yarn: forOther("yarn", "yarn"), yarnpkg: forOther("yarnpkg", "yarn") },
  };
}

/** Runs the lines for the working folder and each one above it, as far as the first with the lock file. */
function upToProject(lines: string[], lockFile: string): string {
  const body = [...lines, `[ -e "$folder/${lockFile}" ] && break`, `folder=\${folder%/*}`];
  return `folder=$PWD\nwhile [ -n "$folder" ]; do\n  ${body.join("\n  ")}\ndone\n`;
}
