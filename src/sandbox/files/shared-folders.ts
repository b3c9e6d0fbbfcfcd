import { lstat, mkdir, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { unlessExists } from "./resolve-path.ts";

/**
 * A mount follows symlinks, so each mount point must be a true folder directly under the root. It stays one, because
 * the kernel lets no command rename or remove a mount point.
 */
export async function makeMountPoints(hostDir: string, shared: Record<string, string>): Promise<void> {
  for (const [name, folder] of Object.entries(shared)) {
    const point = await prepare(hostDir, name, folder);
    await mkdir(point).catch(unlessExists);
    const stats = await lstat(point);
    if (!stats.isDirectory()) throw taken(name, stats.isSymbolicLink() ? "a symlink" : "a file");
  }
}

/** Without a sandbox there are no mounts, so each shared folder is a symlink. */
export async function makeLinks(hostDir: string, shared: Record<string, string>): Promise<void> {
  for (const [name, folder] of Object.entries(shared)) {
    const link = await prepare(hostDir, name, folder);
    await symlink(folder, link).catch(unlessExists);
    const stats = await lstat(link);
    if (!stats.isSymbolicLink()) throw taken(name, stats.isDirectory() ? "a folder" : "a file");
    if ((await readlink(link)) !== folder) throw taken(name, "a symlink");
  }
}

async function prepare(hostDir: string, name: string, folder: string): Promise<string> {
  if (name.includes("/") || ["", ".", ".."].includes(name)) {
    throw new Fault("shared-name-invalid", `"${name}" cannot name a shared folder.`, "Use one name without a slash.");
  }
  await mkdir(folder, { recursive: true });
  return join(hostDir, name);
}

function taken(name: string, what: string): Fault {
  return new Fault(
    "shared-name-taken",
    `The repository has ${what} named ${name}, where Orchestrate keeps a folder of its own.`,
    `Remove or rename ${name} in the repository.`,
    { reach: "run" },
  );
}
