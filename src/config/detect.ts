import validRange from "semver/ranges/valid.js";
import type { FileSource } from "../core/file-source.ts";
import type { Commands, Settings } from "./config.ts";
import { type Folder, openFolders } from "./detection/manifest.ts";
import { detectPackageManager } from "./detection/package-manager.ts";
import { checkCommands, devCommands, testCommands } from "./detection/scripts.ts";

const STATIC_FOLDERS = [".", "public", "site", "www", "static", "docs"];

async function fromManifest(folders: readonly [Folder, ...Folder[]]): Promise<Commands> {
  const [app] = folders;
  if (!app.manifest) return { install: [], check: [], test: [], dev: [] };
  const { name, version, install } = await detectPackageManager(folders);
  return {
    install: [install],
    check: checkCommands(app.manifest, name),
    test: testCommands(app.manifest, name),
    dev: await devCommands(app, app.manifest, name),
    packageManager: version ? `${name}@${version}` : name,
  };
}

/** What serves pages when no script does. `server.js` is also what `npm start` falls back on. */
async function withoutScript(app: Folder): Promise<Partial<Commands>> {
  if (await app.has("server.js")) return { dev: ["node server.js"] };
  for (const folder of STATIC_FOLDERS) {
    if (await app.has(`${folder}/index.html`)) return { staticDir: folder };
  }
  return {};
}

async function nodeRange(folders: readonly Folder[]): Promise<string | undefined> {
  for (const { manifest, read } of folders) {
    const pinned = (await read(".nvmrc")) ?? (await read(".node-version"));
    const asked = [pinned?.replace(/#.*/g, ""), manifest?.volta?.node, manifest?.engines?.node];
    const range = asked.map((text) => text?.trim().replace(/^v/, "")).find((text) => text && validRange(text));
    if (range) return range;
  }
  return undefined;
}

/** The commands that the settings give, and the others as detected in `app.directory`, which `staticDir` is relative to. */
export async function resolveCommands(source: FileSource, settings: Settings): Promise<Commands> {
  const folders = await openFolders(source, settings.app.directory);
  const detected = await fromManifest(folders);
  const needsServer = settings.commands?.dev === undefined && detected.dev.length === 0;
  const range = await nodeRange(folders);
  const warnings = folders.flatMap(({ problem }) => problem ?? []);
  return {
    ...detected,
    ...(needsServer && (await withoutScript(folders[0]))),
    ...settings.commands,
    ...(range && { nodeRange: range }),
    ...(warnings.length > 0 && { warnings }),
  };
}
