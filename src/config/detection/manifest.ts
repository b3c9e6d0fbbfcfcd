import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../core/fault.ts";
import type { FileSource } from "../../core/file-source.ts";
import type { Problem } from "../config.ts";
import { readText } from "../parsing/text-file.ts";

const optionalText = z.string().optional().catch(undefined);
const names = z.record(z.string(), z.string().catch("")).catch({});
const node = z.object({ node: optionalText }).optional().catch(undefined);

/** A field of an odd type counts as absent, as it does for npm. */
const manifestSchema = z.object({
  scripts: names,
  dependencies: names,
  devDependencies: names,
  packageManager: optionalText,
  workspaces: z.unknown().optional(),
  engines: node,
  volta: node,
});
export type Manifest = z.infer<typeof manifestSchema>;

/** The app's folder, or one above it. */
export interface Folder {
  path: string;
  manifest?: Manifest;
  problem?: Problem;
  read(name: string): Promise<string | undefined>;
  has(name: string): Promise<boolean>;
}

async function openFolder(source: FileSource, path: string): Promise<Folder> {
  const folder: Folder = {
    path,
    read: (name) => readText(source, posix.join(path, name)),
    has: async (name) => (await source.read(posix.join(path, name))) !== undefined,
  };
  const text = await folder.read("package.json");
  if (text === undefined) return folder;
  try {
    return { ...folder, manifest: manifestSchema.parse(JSON.parse(text)) };
  } catch (error) {
    const cause = error instanceof z.ZodError ? "it is not an object" : messageOf(error).replace(/\s+/g, " ");
    const message = `No scripts were detected, because this is not valid JSON (${cause}). Mend it.`;
    return {
      ...folder,
      manifest: manifestSchema.parse({}),
      problem: { file: posix.join(path, "package.json"), message },
    };
  }
}

/** The app's folder, then each one above it up to the repository's root. */
export async function openFolders(source: FileSource, directory: string): Promise<[Folder, ...Folder[]]> {
  const folder = await openFolder(source, directory);
  const parent = posix.dirname(directory);
  return parent === directory ? [folder] : [folder, ...(await openFolders(source, parent))];
}
