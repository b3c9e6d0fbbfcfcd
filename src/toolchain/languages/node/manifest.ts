import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../../core/fault.ts";
import type { Folder } from "../../toolchain.ts";

const optionalText = z.string().optional().catch(undefined);
const names = z.record(z.string(), z.string().catch("")).catch({});
const node = z.object({ node: optionalText }).optional().catch(undefined);

/** A field of an odd type counts as absent, as it does for npm. */
const manifestSchema = z.object({
  name: optionalText,
  main: optionalText,
  exports: z.unknown().optional(),
  scripts: names,
  dependencies: names,
  devDependencies: names,
  packageManager: optionalText,
  workspaces: z.unknown().optional(),
  engines: node,
  volta: node,
});
export type Manifest = z.infer<typeof manifestSchema>;

/** A folder with its `package.json`, if it has one. */
export interface PackageFolder extends Folder {
  manifest?: Manifest;
  problem?: { file: string; message: string };
}

export type Package = PackageFolder & { manifest: Manifest };

export async function withManifest(folder: Folder): Promise<PackageFolder> {
  const text = await folder.read("package.json");
  if (text === undefined) return folder;
  try {
    return { ...folder, manifest: manifestSchema.parse(JSON.parse(text)) };
  } catch (error) {
    const cause = error instanceof z.ZodError ? "it is not an object" : messageOf(error).replace(/\s+/g, " ");
    const message = `No scripts were detected, because this is not valid JSON (${cause}). Fix it.`;
    const problem = { file: posix.join(folder.path, "package.json"), message };
    return { ...folder, manifest: manifestSchema.parse({}), problem };
  }
}
