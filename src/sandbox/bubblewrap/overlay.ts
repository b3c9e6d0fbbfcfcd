import { mkdir, rmdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import type { Launch, ScratchFolder } from "../backend.ts";
import { type NodeInstallation, nodePaths } from "../environment/node.ts";
import { copyCommand } from "../files/scratch-copy.ts";
import { supervise } from "../process/supervise.ts";
import { removeFolder, runProgram } from "../programs.ts";
import { type Confinement, confine } from "./confine.ts";
import { readOnly, TREE_ROOT } from "./mounts.ts";

const COPY_TIMEOUT_MS = 600_000;

/**
 * The mount options use relative names, which need no escaping. Without `volatile`, unmounting would wait for the whole
 * disk to be flushed.
 */
const MOUNT =
  'cd "$1" && "$2" -t overlay -o lowerdir=mask:lower,upperdir=upper,workdir=work,userxattr,volatile overlay tree';

export interface OverlayParts {
  confinement: Confinement;
  node: NodeInstallation;
  mount: string;
  redact: Redact;
}

/**
 * The overlay is mounted once, in the holder, and each command binds it. Two mounts over one upper layer would not see
 * each other's changes. Where the kernel or the disk allows no overlay, the tree is copied whole.
 */
export async function makeScratch(parts: OverlayParts, dir: string, folder: string): Promise<ScratchFolder> {
  const { confinement, node, mount, redact } = parts;
  const { holder } = confinement;
  const copy = async (plan: { to: string; mask?: string }): Promise<void> => {
    const mounts = ["--ro-bind", dir, TREE_ROOT, "--bind", folder, "/scratch", ...readOnly(nodePaths(node))];
    const argv = copyCommand(node.executable, { from: TREE_ROOT, ...plan });
    return awaitCopy(await confine(confinement, { argv, mounts, cwd: "/", env: {}, piped: false }), redact);
  };
  await Promise.all(["upper", "mask", "work", "tree"].map((name) => mkdir(join(folder, name))));
  await symlink(dir, join(folder, "lower"));
  await copy({ to: "/scratch/upper", mask: "/scratch/mask" });
  const mounted = await runProgram([...holder.enter(), "/bin/sh", "-c", MOUNT, "sh", folder, mount]).then(
    () => true,
    () => false,
  );
  if (!mounted) await copy({ to: "/scratch/tree" });
  const tree = join(folder, "tree");
  return {
    dir: tree,
    hostDir: mounted ? holder.root + tree : tree,
    release: async () => {
      // On the host the mount point is an empty folder. Removing it makes the kernel unmount it in the holder.
      if (mounted) await rmdir(tree).catch(() => undefined);
      await removeFolder(folder);
    },
  };
}

export async function awaitCopy(launch: Launch, redact: Redact): Promise<void> {
  const unlimited = { ...launch, exceededLimit: async () => undefined };
  const result = await supervise(unlimited, { redact, timeoutMs: COPY_TIMEOUT_MS }).exited;
  if (result.ok) return;
  const cause = /^Error: (.*)/m.exec(result.output)?.[1] ?? (result.output.trim() || `the copy ${result.ending}`);
  const remedy = "Check that the disk that holds the workspace has room.";
  throw new Fault("scratch-failed", `A scratch tree could not be made: ${cause}`, remedy, { log: result.output });
}
