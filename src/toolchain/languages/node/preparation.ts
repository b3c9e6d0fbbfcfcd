import { posix } from "node:path";
import { inFolder } from "../../in-folder.ts";
import type { DatabaseKind, Detected } from "../../toolchain.ts";
import { type Package, type PackageFolder, withManifest } from "./manifest.ts";
import type { PackageManager } from "./package-manager.ts";
import { runScript, scriptsCalled } from "./scripts.ts";

const MAX_MEMBERS = 300;
const INSTALL_HOOKS = ["preinstall", "install", "postinstall", "prepare"];
/** Hooks that produce nothing for the project's commands: git hooks, and guards against another package manager. */
const IDLE_HOOK = /^(npx )?(husky|simple-git-hooks|lefthook|only-allow)\b[^&;]*$/;
const GENERATES = /^((\w+:)?(generate|codegen|gen)(:\w+)?|build:(deps|libs?|packages))$/;
const MIGRATES = [
  ...["db:migrate:deploy", "migrate:deploy", "db:deploy", "db:migrate", "migrate", "migration:run", "migrate:latest"],
  ...["migrate:up", "prisma:migrate", "db:push"],
];
const SEEDS = ["db:seed", "seed", "seed:run", "prisma:seed"];

/** The packages of the workspace that the install covers, apart from its root. */
export async function workspaceMembers({ root, isWorkspace }: PackageManager): Promise<PackageFolder[]> {
  const manifests = root.files.filter((file) =>
    /^(?!.*\b(fixtures?|templates?|examples?)\/).+\/package\.json$/.test(file),
  );
  const members: PackageFolder[] = [];
  for (const file of isWorkspace ? manifests.slice(0, MAX_MEMBERS) : [])
    members.push(await withManifest(root.open(posix.dirname(file))));
  return members;
}

function dependenciesOf({ manifest }: PackageFolder): Record<string, string> {
  return { ...manifest?.dependencies, ...manifest?.devDependencies };
}

/** True if the package's entry points are files that only its build makes. */
function needsBuild({ manifest, has }: PackageFolder): boolean {
  const entries = JSON.stringify([manifest?.main, manifest?.exports]).match(/[\w./-]+\.[cm]?js(?=")/g) ?? [];
  return Boolean(manifest?.scripts.build) && entries.some((entry) => !has(entry));
}

/** The workspace packages that these import and that have to be built, each after those that it imports. */
function packagesToBuild(importers: readonly PackageFolder[], members: readonly PackageFolder[]): PackageFolder[] {
  const seen = new Set<PackageFolder>();
  const visit = (importer: PackageFolder): PackageFolder[] =>
    members.flatMap((member) => {
      if (seen.has(member) || !Object.hasOwn(dependenciesOf(importer), member.manifest?.name ?? "")) return [];
      seen.add(member);
      return [...visit(member), member];
    });
  return importers.flatMap(visit).filter(needsBuild);
}

/** What has to be built from the sources, by the install or after it. */
export function buildSteps(
  app: Package,
  members: readonly PackageFolder[],
  manager: PackageManager,
  stated: readonly string[],
): Pick<Detected, "installHooks" | "build"> {
  const run = (folder: PackageFolder, script: string): string => inFolder(app, folder, runScript(manager.name, script));
  const installed = [...members, manager.root];
  const hooks = installed.flatMap((folder) =>
    INSTALL_HOOKS.filter((name) => !IDLE_HOOK.test(folder.manifest?.scripts[name] ?? "husky")).map((name) =>
      run(folder, name),
    ),
  );
  // Except under npm, a `file:` dependency is a copy of its sources, which only another install renews.
  const copiesSources =
    manager.name !== "npm" &&
    installed.some((folder) => Object.values(dependenciesOf(folder)).some((range) => range.startsWith("file:")));
  const prisma = "@prisma/client" in dependenciesOf(app) && app.files.some((file) => file.endsWith(".prisma"));
  const generators = scriptsCalled(app.manifest, stated).filter((name) => GENERATES.test(name));
  return {
    installHooks: copiesSources ? [`${manager.install} --force`] : hooks,
    build: [
      ...(prisma ? ["npx prisma generate"] : []),
      ...generators.map((name) => run(app, name)),
      ...packagesToBuild(app.path === manager.root.path ? members : [app], members).map((member) =>
        run(member, "build"),
      ),
    ],
  };
}

/** The project's database, if its packages name one, and the scripts that migrate and seed it. */
export async function databaseSteps(
  app: Package,
  { name }: PackageManager,
): Promise<Pick<Detected, "needs" | "setup" | "seed">> {
  const { scripts, dependencies } = app.manifest;
  const first = (names: string[]): string[] =>
    names
      .filter((script) => scripts[script])
      .slice(0, 1)
      .map((script) => runScript(name, script));
  const schema = await app.read("prisma/schema.prisma");
  const provider = /provider\s*=\s*"(postgres|mysql|mongodb)/.exec(schema ?? "")?.[1] as DatabaseKind | undefined;
  // `prisma migrate dev` refuses to run without a terminal.
  const prisma = app.files.some((file) => file.startsWith("prisma/migrations/")) ? "migrate deploy" : "db push";
  return {
    needs: provider ? [provider] : "mongoose" in dependencies ? ["mongodb"] : [],
    setup: schema ? [`npx prisma ${prisma}`] : first(MIGRATES),
    seed: first(SEEDS),
  };
}
