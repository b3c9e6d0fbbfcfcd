import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import type { FileSource } from "../core/file-source.ts";

const ABSENT = new Set(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]);

function unlessAbsent(error: NodeJS.ErrnoException): undefined {
  if (!ABSENT.has(error.code ?? "")) throw error;
  return undefined;
}

async function walk(root: string, folder: string): Promise<string[]> {
  const entries = (await readdir(join(root, folder), { withFileTypes: true }).catch(unlessAbsent)) ?? [];
  // Hidden entries are editors' backups, `.git`, and the versioned copies in a Kubernetes volume.
  const visible = entries.filter(({ name }) => !name.startsWith(".") && name !== "node_modules");
  const nested = visible.map((entry) => {
    const path = posix.join(folder, entry.name);
    return entry.isDirectory() ? walk(root, path) : [path];
  });
  return (await Promise.all(nested)).flat();
}

/** The files at most four folders deep, hidden ones included, for a folder that git cannot list. */
export async function listNearFiles(root: string, folder = "."): Promise<string[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
  const nested = entries.map((entry) => {
    const path = posix.join(folder, entry.name);
    if (!entry.isDirectory()) return [path];
    return /^(\.git|node_modules|\.venv)$/.test(entry.name) || path.split("/").length > 4
      ? []
      : listNearFiles(root, path);
  });
  return (await Promise.all(nested)).flat();
}

/** The files in a folder on disk. Only `listed` is walked, and a symlink that leads outside reads as no file. */
export function folderSource(root: string, listed: readonly string[] = ["."]): FileSource {
  return {
    list: async () => (await Promise.all(listed.map((folder) => walk(root, folder)))).flat(),
    readLink: (path) => readlink(join(root, path)).catch(() => undefined),
    async read(path) {
      const real = await realpath(join(root, path)).catch(unlessAbsent);
      if (!real?.startsWith(join(await realpath(root), sep))) return undefined;
      return (await stat(real)).isFile() ? readFile(real) : undefined;
    },
  };
}
