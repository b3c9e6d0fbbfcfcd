import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** `null` deletes the file. */
export type Files = Record<string, string | Uint8Array | null | { executable: string } | { symlink: string }>;

export function writeFiles(dir: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    rmSync(path, { force: true, recursive: true });
    if (content === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "string" || ArrayBuffer.isView(content)) writeFileSync(path, content);
    else if ("symlink" in content) symlinkSync(content.symlink, path);
    else {
      writeFileSync(path, content.executable);
      chmodSync(path, 0o755);
    }
  }
}

/** A new folder with these files. Jest removes it after the last test; outside Jest, the caller has to. */
export function tempDir(files: Files = {}): string {
  const root = process.env.TEST_TEMP_ROOT;
  const dir = realpathSync(mkdtempSync(root ? `${root}/` : join(tmpdir(), "orchestrate-")));
  writeFiles(dir, files);
  return dir;
}
