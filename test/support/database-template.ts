import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { projectPath } from "./server-process.ts";
import { V8_FLAGS } from "./v8-flags.mjs";

const MAKE = `const { PGlite } = await import("@electric-sql/pglite"); await (await PGlite.create(process.argv[1])).close();`;

/**
 * Puts an empty embedded database in a data folder, which spares the server most of its first start. It holds none of
 * our tables, so migrations still run. Where the cache cannot be written, the server makes its own.
 */
export async function copyEmptyDatabase(dataDir: string): Promise<void> {
  const { version } = JSON.parse(readFileSync(projectPath("node_modules/@electric-sql/pglite/package.json"), "utf8"));
  const template = projectPath(`node_modules/.cache/orchestrate/pglite-${version}-${process.getuid?.()}`);
  if (!existsSync(template)) await make(template).catch(() => {});
  if (existsSync(template)) await cp(template, join(dataDir, "database"), { recursive: true });
}

async function make(template: string): Promise<void> {
  await mkdir(dirname(template), { recursive: true });
  const draft = await mkdtemp(`${template}-`);
  try {
    await promisify(execFile)(process.execPath, [...V8_FLAGS, "--input-type=module", "-e", MAKE, draft], {
      cwd: projectPath(""),
    });
    await rename(draft, template);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
