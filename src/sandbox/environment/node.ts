import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { Fault } from "../../core/fault.ts";

/** The Node that runs Orchestrate, and the folders of the packages that came with it. */
export interface NodeInstallation {
  executable: string;
  npm: string | undefined;
  corepack: string | undefined;
  /** The folder whose `include/node` lets node-gyp build without a download. */
  headers: string | undefined;
}

export function findNode(): NodeInstallation {
  const executable = realpathSync(process.execPath);
  const prefix = dirname(dirname(executable));
  const bundled = (name: string): string | undefined => {
    const folder = [join(prefix, "lib/node_modules", name), join(prefix, "share/nodejs", name)].find(existsSync);
    return folder && realpathSync(folder);
  };
  const headers = existsSync(join(prefix, "include/node/node.h")) ? prefix : undefined;
  return { executable, npm: bundled("npm"), corepack: bundled("corepack"), headers };
}

/** Only what Node needs. Its prefix may be `~/.local`, with the operator's other files beside it. */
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
