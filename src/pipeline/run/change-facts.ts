import { posix } from "node:path";
import { z } from "zod";
import type { Blobs } from "../../core/blobs.ts";
import { parseJson } from "../../core/json.ts";
import type { ChangeFacts } from "../../core/run-record.ts";
import { fileMatcher } from "../../toolchain/table.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { Uses } from "../context.ts";

const PATCH_CHARACTERS = 60_000;
const DIFF_CHARACTERS = 600_000;
const MOST_LISTED = 50;
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];
const isManifest = fileMatcher("manifests");

/** A line that names a package in a requirements file, a `pyproject.toml`, a `go.mod`, a `Cargo.toml` or a Gemfile. */
const DEPENDENCY_LINES: [file: RegExp, line: RegExp][] = [
  [/\.txt$/, /^\s*(?:-e\s+)?([a-z\d][^\s<>=~!;[#]*)/i],
  [/go\.mod$/, /^(?:require)?\s+(\S+\.\S+) v\d/],
  [/Gemfile$/, /^\s*gem ["']([^"']+)/],
  [
    /\.toml$/,
    /(?<=^\s*|(?:dependencies|dev|test)\s*=\s*\[.*)["']([a-z][\w.-]*)(?:\[[\w,-]*\])?\s*(?:[<>=~!;]|["']\s*(?:[,\]]|$))/i,
  ],
  [
    /\.toml$/,
    /^(?!(?:rust-)?version|edition|resolver|(?:requires-)?python)([\w-]+) = (?:"[\^~>=]*\d|\{.*\b(?:version|git) =)/,
  ],
  [/composer\.json$/, /^\s*"([\w.-]+\/[\w.-]+)":/],
];

const table = z.record(z.string(), z.string()).catch({});
const packageSchema = z.preprocess(
  (value) => Object(value),
  z.object({
    dependencies: table,
    devDependencies: table,
    optionalDependencies: table,
    scripts: table,
    gypfile: z.boolean().catch(false),
    packages: z.record(z.string(), z.object({ hasInstallScript: z.boolean().optional() })).catch({}),
  }),
);
/** A `package.json`, or with `packages` a `package-lock.json`. What is missing or malformed reads as empty. */
type Package = z.infer<typeof packageSchema>;
type Dependency = ChangeFacts["dependencies"][number];

/** What a reviewer should know about the diff and the record's list of files cannot tell. */
export async function changeFacts({ run, tree }: Uses<"run" | "tree">, blobs: Blobs): Promise<ChangeFacts> {
  const commit = tree.head();
  const files = await tree.diff();
  const facts: ChangeFacts = {
    commit,
    patches: await blobs.put(patches(files, run.redact)),
    dependencies: [],
    scripts: [],
  };
  for (const change of files.filter(({ path, status }) => isManifest(path) && status !== "deleted")) {
    const { path: file, oldPath = file } = change;
    if (!/(?:^|\/)package(?:-lock)?\.json$/.test(file)) {
      facts.dependencies.push(...namesAdded(change).map((name) => ({ file, name })));
      continue;
    }
    const before = parsePackage(await tree.history.readFile(run.record.git.base ?? commit, oldPath));
    const after = parsePackage(await tree.history.readFile(commit, file));
    for (const added of packagesAdded(before, after)) {
      const script = await tree.lendToReader(false, (root) => installScript(root, file, added.name));
      facts.dependencies.push({ file, ...added, installScript: script ?? added.installScript });
    }
    for (const name of new Set([...Object.keys(before.scripts), ...Object.keys(after.scripts)])) {
      const command = after.scripts[name];
      if (command !== before.scripts[name]) facts.scripts.push({ file, name, command: command && run.redact(command) });
    }
  }
  return { ...facts, dependencies: onceEach(facts.dependencies), scripts: facts.scripts.slice(0, MOST_LISTED) };
}

function parsePackage(bytes: Buffer | undefined): Package {
  return packageSchema.parse(bytes && parseJson(bytes));
}

/** From a manifest, its new packages. From a lock file, the new ones that have an install script, indirect ones too. */
function packagesAdded(before: Package, after: Package): Omit<Dependency, "file">[] {
  const direct = (it: Package): string[] =>
    Object.keys({ ...it.dependencies, ...it.devDependencies, ...it.optionalDependencies });
  const scripted = ({ packages }: Package): string[] =>
    Object.keys(packages)
      .filter((path) => path.includes("node_modules/") && packages[path]?.hasInstallScript)
      .map((path) => path.replace(/.*node_modules\//, ""));
  const added = (namesOf: (it: Package) => string[]): string[] =>
    namesOf(after).filter((name) => !namesOf(before).includes(name));
  return [
    ...added(direct).map((name) => ({ name })),
    ...added(scripted).map((name) => ({ name, installScript: "the lock file says so" })),
  ];
}

/** Reads the package where Node would find it: beside the manifest, or in a folder above. */
async function installScript(
  root: { readFile(path: string): Promise<Buffer | undefined> },
  manifest: string,
  name: string,
): Promise<string | undefined> {
  const folder = posix.dirname(manifest);
  const installed = await root
    .readFile(posix.join(folder, "node_modules", name, "package.json"))
    .catch(() => undefined);
  if (!installed) return folder === "." ? undefined : installScript(root, folder, name);
  const { scripts, gypfile } = parsePackage(installed);
  const commands = INSTALL_SCRIPTS.flatMap((stage) => scripts[stage] ?? []);
  return commands.length > 0 ? `\`${commands.join(" && ")}\`` : gypfile ? "`node-gyp rebuild`" : undefined;
}

/** The packages that the patch's added lines name and its removed lines do not, so that a new version is not listed. */
function namesAdded({ path, patch }: FileDiff): string[] {
  const patterns = DEPENDENCY_LINES.filter(([file]) => file.test(path)).map(
    ([, line]) => new RegExp(line, `${line.flags}g`),
  );
  const named = (sign: string): string[] =>
    patch
      .slice(patch.indexOf("\n@@"))
      .split("\n")
      .filter((line) => line.startsWith(sign))
      .flatMap((line) => patterns.flatMap((pattern) => [...line.slice(1).matchAll(pattern)]))
      .flatMap((match) => match.slice(1).find(Boolean) ?? []);
  const removed = new Set(named("-"));
  return named("+").filter((name) => !removed.has(name));
}

/** A package that both a manifest and its lock file add is listed under the manifest. Those with a script come first. */
function onceEach(all: readonly Dependency[]): Dependency[] {
  const byName = new Map<string, Dependency>();
  for (const found of all.toSorted((a, b) => Number(a.file.includes("-lock.")) - Number(b.file.includes("-lock.")))) {
    const known = byName.get(found.name) ?? found;
    byName.set(found.name, { ...known, installScript: known.installScript ?? found.installScript });
  }
  const unique = [...byName.values()];
  return unique.sort((a, b) => Number(!a.installScript) - Number(!b.installScript)).slice(0, MOST_LISTED);
}

/** The patch of each file that a person would read, by path, as JSON. */
function patches(files: readonly FileDiff[], redact: (text: string) => string): string {
  let room = DIFF_CHARACTERS;
  const kept = files.filter(({ binary, generated, patch }) => {
    if (binary || generated || patch.length > Math.min(room, PATCH_CHARACTERS)) return false;
    room -= patch.length;
    return true;
  });
  return JSON.stringify(Object.fromEntries(kept.map(({ path, patch }) => [path, redact(patch)])));
}
