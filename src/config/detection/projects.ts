import { posix } from "node:path";
import type { FileSource } from "../../core/file-source.ts";
import { inFolder } from "../../toolchain/in-folder.ts";
import { fileMatcher, TOOLCHAINS } from "../../toolchain/table.ts";
import type { Detected, Folder, Folders } from "../../toolchain/toolchain.ts";
import { readText } from "../parsing/text-file.ts";

const MAX_PROJECTS = 3;
const APP_FOLDER = /^(apps\/[^/]+|([^/]+\/)?([\w-]+[-_])?(client|front-?end|web|webapp|ui|app|server|back-?end|api))$/i;
const SIDE_FOLDER =
  /(^|\/)(\.|(examples?|samples?|demos?|docs?|tests?|e2e|fixtures?|templates?|vendor|node_modules|scripts|tools|bench\w*|mobile|storybook)(\/|$))/i;
const COMMAND_LISTS = ["install", "check", "test", "dev", "installHooks", "build", "setup", "seed"] as const;

const marksProject = fileMatcher("projects");

/** What one toolchain found in one folder. */
export interface Project extends Detected {
  folder: Folder;
}

export async function openRoot(source: FileSource): Promise<Folder> {
  const all = await source.list();
  const known = new Set(all);
  const open = (path: string): Folder => {
    const has = (name: string): boolean => known.has(posix.join(path, name));
    let files: string[] | undefined;
    return {
      path,
      get files() {
        files ??=
          path === "." ? all : all.flatMap((file) => (file.startsWith(`${path}/`) ? file.slice(path.length + 1) : []));
        return files;
      },
      has,
      read: async (name) => (has(name) ? readText(source, posix.join(path, name)) : undefined),
      open: (name) => open(posix.join(path, name)),
    };
  };
  return open(".");
}

/** The folder, then each folder above it. */
export function upFrom(folder: Folder): Folders {
  return folder.path === "." ? [folder] : [folder, ...upFrom(folder.open(".."))];
}

/**
 * The projects in one folder. Beside a `package.json`, another language counts only if it serves or tests something.
 */
async function projectsIn(folder: Folder, stated: readonly string[]): Promise<Project[]> {
  const detected = await Promise.all(TOOLCHAINS.map((toolchain) => toolchain.detect?.(upFrom(folder), stated)));
  const found = detected.flatMap((project) => (project ? [{ ...project, folder }] : []));
  const node = found.find(({ packageManager }) => packageManager);
  if (!node) return found;
  const others = found.filter((project) => project !== node && project.dev.length + project.test.length > 0);
  const isFrontEnd =
    folder.has("index.html") || folder.files.some((file) => /^(next|nuxt|svelte)\.config\./.test(file));
  const buildsAssets = !isFrontEnd && others.some(({ rendersPages, dev }) => rendersPages && dev.length > 0);
  if (!buildsAssets) return [...others, node];
  return [
    ...others,
    {
      ...node,
      dev: [],
      build: [...(node.build ?? []), ...node.check.filter((command) => / run build$/.test(command))],
    },
  ];
}

/** The folders, at most two deep, that hold a project of their own. */
function projectFolders(app: Folder): string[] {
  const marks = app.files.filter((file) => /^([^/]+\/){1,2}[^/]+$/.test(file) && marksProject(file));
  const folders = [...new Set(marks.map(posix.dirname))].filter((folder) => !SIDE_FOLDER.test(folder));
  return folders.filter((folder) => !folders.includes(posix.dirname(folder))).sort();
}

/** Leaves out of a subfolder's project whatever the commands of the folder above already do for it. */
async function besideParent(project: Project, parent: Project): Promise<Project> {
  const manifest = (await parent.folder.read("package.json")) ?? "";
  const name = posix.basename(project.folder.path).replace(/\W/g, ".");
  const isMember = project.packageManager !== undefined && project.install.some((command) => command.startsWith("cd "));
  const isStarted = isMember || new RegExp(`(--prefix|--cwd|--dir|-C|cd)[ =](\\S*/)?${name}\\b`).test(manifest);
  const unless = (covered: boolean, commands: string[] = []): string[] => (covered ? [] : commands);
  return {
    ...project,
    dev: unless(isStarted && parent.dev.length > 0, project.dev),
    check: unless(isMember && parent.check.length > 0, project.check),
    test: unless(isMember && parent.test.length > 0, project.test),
    setup: unless(isMember && Boolean(parent.setup?.length), project.setup),
    seed: unless(isMember && Boolean(parent.seed?.length), project.seed),
    ...(isMember && { install: [], installHooks: [], build: [] }),
  };
}

/** The projects that make up the app: in its folder, and in subfolders such as `client` and `backend`. */
export async function findProjects(
  app: Folder,
  stated: readonly string[],
): Promise<{ projects: Project[]; tooMany: string[] }> {
  const own = await projectsIn(app, stated);
  const all = projectFolders(app);
  const named = all.filter((folder) => APP_FOLDER.test(folder));
  // Among many projects with nothing above them, one that happens to be called `server` is not the app.
  const chosen = own.length > 0 || named.length >= all.length / 3 ? named : all;
  if (chosen.length > MAX_PROJECTS) return { projects: own, tooMany: chosen };
  const below = (await Promise.all(chosen.map((folder) => projectsIn(app.open(folder), stated)))).flat();
  const parent = own.find(({ packageManager }) => packageManager);
  const beside = await Promise.all(below.map((project) => (parent ? besideParent(project, parent) : project)));
  return { projects: [...own, ...beside], tooMany: [] };
}

/** The commands of several projects as one set, to be run in the app's folder. */
export function combine(app: Folder, projects: readonly Project[]): Record<(typeof COMMAND_LISTS)[number], string[]> {
  const all = (list: (typeof COMMAND_LISTS)[number]): string[] => [
    ...new Set(
      projects.flatMap((project) => (project[list] ?? []).map((command) => inFolder(app, project.folder, command))),
    ),
  ];
  return Object.fromEntries(COMMAND_LISTS.map((list) => [list, all(list)])) as ReturnType<typeof combine>;
}
