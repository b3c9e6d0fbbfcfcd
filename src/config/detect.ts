import { posix } from "node:path";
import type { FileSource } from "../core/file-source.ts";
import { TOOLCHAINS } from "../toolchain/table.ts";
import type { Detected, Folder, Folders } from "../toolchain/toolchain.ts";
import type { Commands, Settings } from "./config.ts";
import { readText } from "./parsing/text-file.ts";

const STATIC_FOLDERS = [".", "public", "site", "www", "static", "docs"];

function openFolders(source: FileSource, path: string): Folders {
  const folder: Folder = {
    path,
    read: (name) => readText(source, posix.join(path, name)),
    has: async (name) => (await source.read(posix.join(path, name))) !== undefined,
  };
  const parent = posix.dirname(path);
  return parent === path ? [folder] : [folder, ...openFolders(source, parent)];
}

async function detect(folders: Folders): Promise<Detected> {
  for (const toolchain of TOOLCHAINS) {
    const detected = await toolchain.detect?.(folders);
    if (detected) return detected;
  }
  return { install: [], check: [], test: [], dev: [] };
}

async function staticPages(app: Folder): Promise<Pick<Commands, "staticDir">> {
  for (const folder of STATIC_FOLDERS) {
    if (await app.has(`${folder}/index.html`)) return { staticDir: folder };
  }
  return {};
}

/** The commands that the settings give, and the others as detected in `app.directory`. */
export async function resolveCommands(source: FileSource, settings: Settings): Promise<Commands> {
  const folders = openFolders(source, settings.app.directory);
  const detected = await detect(folders);
  const needsServer = settings.commands?.dev === undefined && detected.dev.length === 0;
  return { ...detected, ...(needsServer && (await staticPages(folders[0]))), ...settings.commands };
}
