import { TOOLCHAINS } from "../toolchain/table.ts";
import type { ObjectStore } from "./object-store.ts";
import { MEMORY_FOLDER } from "./workspace.ts";

export const TOOL_FILES = [`/${MEMORY_FOLDER}`, ...TOOLCHAINS.flatMap(({ ignored }) => ignored)];

/** Usually output, but some projects commit them. */
const OUTPUT_FOLDERS = ["dist", "coverage", "target", "test-results", "playwright-report"];

/** Ignore patterns for new files, which hold whatever the repository's own say. */
export async function neverCommitted(store: ObjectStore, commit: string): Promise<string[]> {
  const names = new Set(await store.git.records(["ls-tree", "-z", "--name-only", commit]));
  if (names.has(".gitignore")) return TOOL_FILES;
  return [...TOOL_FILES, ...OUTPUT_FOLDERS.filter((name) => !names.has(name)).map((name) => `/${name}/`)];
}

export function isMemoryPath(path: string): boolean {
  return path === MEMORY_FOLDER || path.startsWith(`${MEMORY_FOLDER}/`);
}
