import type * as NodeFs from "node:fs";

export interface CopyPlan {
  from: string;
  to: string;
  /** The overlay's middle layer. Without one, everything is copied. */
  mask?: string;
}

/** A command line that carries out the plan, for the Node at that path. */
export function copyCommand(node: string, plan: CopyPlan): string[] {
  return [node, "-e", `(${copyTree})(require("node:fs"), ${JSON.stringify(plan)})`];
}

/**
 * Runs inside the sandbox, where a symlink that is swapped in meanwhile leads to nothing of the host's, and so must
 * not refer to anything else in this module.
 *
 * An unprivileged overlay refuses to rename a folder of its lower layer, which Vite and Next.js do with their caches.
 * So only bulky folders stay below. The rest is copied into the upper layer, and a file of the same name in the mask
 * cuts each copied folder off from its original. Of a tree that is too large for that, only the folders that tools
 * write to are copied.
 */
function copyTree(fs: typeof NodeFs, { from, to, mask }: CopyPlan): void {
  const bulky = /\/(node_modules|\.venv|\.git\/objects)$/;
  const cache = /^\.(?!bin$|pnpm$|store$|bun$)/;
  const generated = /\/(node_modules|dist|build|out|\.[^/]+)$/;
  const budget = { files: 20_000, bytes: 512 * 2 ** 20 };
  // File names are read as Latin-1, which preserves names that are not UTF-8.
  const at = (root: string, path: string): Buffer => Buffer.concat([Buffer.from(root), Buffer.from(path, "latin1")]);

  const list = (path: string): NodeFs.Dirent[] =>
    fs.readdirSync(at(from, path), { encoding: "latin1", withFileTypes: true });
  /** The generated folders, and those that lead to one. */
  const needed = new Set<string>();

  /** Fills `needed`, and counts the files and folders outside the generated folders. */
  function survey(path: string): number {
    let count = 0;
    try {
      for (const entry of list(path)) {
        const child = `${path}/${entry.name}`;
        if (entry.isDirectory() && generated.test(child)) needed.add(child);
        else count += entry.isDirectory() ? survey(child) + 1 : 1;
        if (needed.has(child)) needed.add(path);
      }
    } catch {
      // A folder that cannot be listed is dealt with when it is copied.
    }
    return count;
  }

  /** Tells whether anything at or under this path was left in the lower layer. */
  function copy(path: string, whole: boolean): boolean {
    const [source, target] = [at(from, path), at(to, path)];
    try {
      const stats = fs.lstatSync(source);
      if (mask && (budget.files-- < 0 || (stats.isFile() && stats.size > budget.bytes))) return true;
      if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), target);
      if (stats.isFile()) fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
      if (!stats.isFile() && !stats.isDirectory()) return false;
      const leftBelow = stats.isDirectory() && copyFolder(path, whole || generated.test(path));
      if (stats.isDirectory()) fs.chmodSync(target, stats.mode | 0o700);
      budget.bytes -= stats.size;
      fs.utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      return leftBelow;
    } catch (error) {
      // Skip a file that a writer has just removed, or that no command could read.
      if (path !== "" && /^(ENOENT|ENOTDIR|EACCES)$/.test((error as NodeJS.ErrnoException).code ?? "")) return false;
      throw error;
    }
  }

  function copyFolder(path: string, whole: boolean): boolean {
    fs.mkdirSync(at(to, path), { recursive: true });
    const staysBelow = mask !== undefined && bulky.test(path);
    const entries = list(path);
    const wanted = entries.filter(({ name }) =>
      staysBelow ? cache.test(name) : whole || needed.has(`${path}/${name}`),
    );
    const copied = wanted.filter(({ name }) => !copy(`${path}/${name}`, whole));
    if (!mask || (path !== "" && !staysBelow && copied.length === entries.length)) return false;
    fs.mkdirSync(at(mask, path), { recursive: true });
    for (const { name } of copied.filter((entry) => entry.isDirectory())) {
      if (fs.existsSync(at(to, `${path}/${name}`))) fs.writeFileSync(at(mask, `${path}/${name}`), "");
    }
    return true;
  }

  const sources = mask ? survey("") : 0;
  const fits = sources <= budget.files;
  // The generated folders have a budget of their own.
  if (fits) budget.files += sources;
  copy("", fits);
}
