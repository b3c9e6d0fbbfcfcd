import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

/** Also removes the read-only folders that some tools leave. Nothing may still be running in it. */
export async function removeFolder(dir: string): Promise<void> {
  try {
    await rm(dir, { recursive: true, force: true });
  } catch {
    await makeWritable(dir);
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function makeWritable(dir: string): Promise<void> {
  // The removal that failed may still be taking folders away, and the next one reports whatever matters.
  const entries = await chmod(dir, 0o700)
    .then(() => readdir(dir, { withFileTypes: true }))
    .catch(() => []);
  for (const entry of entries) if (entry.isDirectory()) await makeWritable(join(dir, entry.name));
}
