import { posix } from "node:path";
import type { FileSource } from "../core/file-source.ts";
import { shellWords } from "../sandbox/programs.ts";
import type { SandboxPolicy } from "../sandbox/sandbox.ts";
import { inFolder, word } from "../toolchain/in-folder.ts";
import { anyLanguage, TOOLS } from "../toolchain/table.ts";
import { DATABASE_KINDS, type Folder, type ToolRanges } from "../toolchain/toolchain.ts";
import type { Commands, Problem, Settings } from "./config.ts";
import {
  databaseRanges,
  describesDatabase,
  movedDatabaseFiles,
  namesDatabase,
  planDatabases,
  statedDatabases,
} from "./detection/databases.ts";
import { combine, findProjects, openRoot, type Project, upFrom } from "./detection/projects.ts";
import {
  envExampleIn,
  readEnvFile,
  readStated,
  type Stated,
  statedProxy,
  withCiVariables,
} from "./detection/stated.ts";
import { toolRanges } from "./detection/versions.ts";
import { SETTINGS_FILES } from "./locations.ts";

const STATIC_FOLDERS = [".", "public", "site", "www", "static", "docs"];
/** Secrets that an app makes up for itself, as opposed to those that a service issues. */
const OWN_SECRET =
  /^(\w*(AUTH|SESSION|JWT|COOKIE|APP|TOKEN|PAYLOAD)_SECRET\w*|\w*SECRET_KEY_BASE|(DJANGO_)?SECRET(_KEY)?|APP_KEY|ENCRYPTION_KEY)$/;
/** 32 characters, which is the length that most frameworks ask for. */
const TEST_SECRET = "only-for-tests-0123456789abcdef0";

const PLAIN_INSTALL = new RegExp(`^(?:cd \\S+|${anyLanguage("plainInstall").source})$`);

type Variables = Record<string, string>;
interface EnvExample {
  folder: Folder;
  name: string;
  variables: Variables;
}
type Grants = Pick<SandboxPolicy, "env" | "services">;

/**
 * How to install, check and start the app: what the settings give, and the rest as detected in `app.directory`.
 * The operator's grants may point the app at a database of the operator's.
 */
export async function resolveCommands(
  source: FileSource,
  settings: Settings,
  granted: Grants = { env: {}, services: [] },
): Promise<Commands> {
  const root = await openRoot(source);
  const app = root.open(settings.app.directory);
  const stated = await readStated(root, upFrom(app));
  const { projects: all, tooMany } = await findProjects(app, stated.commands);
  const ownInstall = settings.commands?.install !== undefined;
  // A team's own install may leave the subfolders out, and then their commands would fail.
  const projects = ownInstall ? all.filter(({ folder }) => folder.path === app.path) : all;
  const { install, check, dev, setup, seed, build } = combine(app, projects);
  const folders = [
    ...new Map([...all.map(({ folder }) => folder), ...upFrom(app)].map((folder) => [folder.path, folder])).values(),
  ];
  const files = await envFiles(folders, stated, settings);
  const backing = backingServices({
    projects: all,
    stated,
    variables: files.variables,
    settings,
    granted,
    setup,
    seed,
  });
  const moved = await movedDatabaseFiles(app, { ...stated.variables, ...files.variables });
  const env = { ...files.secrets, ...moved, ...backing.env };
  const isTaken = ([name, value]: [string, string]): boolean =>
    name in { ...env, ...granted.env, ...settings.app.env } || describesDatabase(name, value);
  const asInCi = (project: Project): Project => ({
    ...project,
    test: project.test.map((command) => withCiVariables(command, stated, isTaken)),
  });
  const commands = { install, check, test: combine(app, projects.map(asInCi)).test, dev };
  const ranges = await toolRanges(Object.assign({}, ...all.map(({ tools }) => tools).reverse()), folders, stated);
  const needsServer = settings.commands?.dev === undefined && commands.dev.length === 0;
  const detectsProxy = commands.dev.length > 1 && !settings.commands?.dev && !settings.app.url;
  return {
    ...commands,
    ...settings.commands,
    ...withoutEmpty({
      staticDir: needsServer ? STATIC_FOLDERS.find((folder) => app.has(`${folder}/index.html`)) : undefined,
      envFiles: files.copies.map((copy) => copyCommand(app, copy, { ...moved, ...backing.env })),
      ...installKinds(app, all, settings),
      build: ownInstall ? [] : build,
      ...backing,
      env,
      tools: { ...withoutUnused(ranges, settings.commands?.install), ...backing.tools, ...settings.tools },
      paths: all.flatMap(({ folder, paths = [] }) => paths.map((path) => posix.join(folder.path, path))),
      proxy: settings.app.proxy ?? (detectsProxy ? await statedProxy(app, stated) : undefined),
      packageManager: all.find(({ packageManager }) => packageManager)?.packageManager,
      warnings: [...all.flatMap(({ warnings = [] }) => warnings), ...(needsServer ? severalApps(tooMany) : [])],
    }),
  };
}

/** What it takes to make a kept install right for other sources, and which installs a run can do without. */
function installKinds(app: Folder, projects: readonly Project[], { commands = {} }: Settings): Partial<Commands> {
  const { install, installHooks } = combine(app, projects);
  const own = commands.install;
  if (own && JSON.stringify(own) !== JSON.stringify(install)) {
    const isPlain = own.flatMap((command) => command.split("&&")).every((part) => PLAIN_INSTALL.test(part.trim()));
    return { installScript: isPlain && installHooks.length === 0 ? [] : own };
  }
  // A team that has set other commands may rely on the host's packages for these.
  const further = projects.filter(({ packageManager, folder }) => !packageManager || folder.path !== app.path);
  const isOptional = !own && Object.keys(commands).length > 0;
  return { installHooks, optionalInstall: isOptional ? combine(app, further).install : [] };
}

function withoutUnused(ranges: ToolRanges, ownInstall: readonly string[] | undefined): ToolRanges {
  const unused = TOOLS.filter(
    ({ name, usedBy }) => ownInstall && ranges[name] === "*" && usedBy?.test(ownInstall.join("\n")) === false,
  );
  return Object.fromEntries(Object.entries(ranges).filter(([name]) => !unused.some((tool) => tool.name === name)));
}

function withoutEmpty(fields: Partial<Commands>): Partial<Commands> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length > 0));
}

function severalApps(folders: readonly string[]): Problem[] {
  const message = `There are ${folders.length} projects, such as ${folders.slice(0, 3).join(", ")}, and none was chosen. Set app.directory to the app's folder.`;
  return folders.length > 0 ? [{ file: SETTINGS_FILES[0] ?? "", message }] : [];
}

/** The examples to copy to `.env`, the variables in those files, and values for their empty secrets. */
async function envFiles(
  folders: readonly Folder[],
  stated: Stated,
  { app: { envFile, env } }: Settings,
): Promise<{ copies: EnvExample[]; variables: Variables; secrets: Variables }> {
  const copies: EnvExample[] = [];
  const variables: Variables = {};
  // A team that has chosen its variables has not asked for the example's placeholders.
  const detects = envFile === undefined ? Object.keys(env).length === 0 : envFile;
  for (const folder of folders.toReversed()) {
    const example = detects ? await envExampleIn(folder, stated) : undefined;
    const own = await readEnvFile(folder, example ?? ".env");
    if (example) copies.push({ folder, name: example, variables: own });
    Object.assign(variables, own);
  }
  const empty = Object.keys(variables).filter((name) => variables[name] === "" && OWN_SECRET.test(name));
  return { copies, variables, secrets: Object.fromEntries(empty.map((name) => [name, TEST_SECRET])) };
}

/** Some loaders, such as env-cmd, let `.env` win over the environment, so the copy has our databases' addresses too. */
function copyCommand(app: Folder, { folder, name, variables }: EnvExample, ours: Variables): string {
  const changed = Object.entries(ours).filter(([key, value]) => key in variables && variables[key] !== value);
  const append = ` && printf '\\n%s' ${shellWords(changed.map((pair) => pair.join("=")))} >> .env`;
  return inFolder(app, folder, `cp ${word(name)} .env${changed.length > 0 ? append : ""}`);
}

interface BackingInput {
  projects: readonly Project[];
  stated: Stated;
  variables: Variables;
  settings: Settings;
  granted: Grants;
  setup: string[];
  seed: string[];
}

/** The databases to start, and what fills them. A team that sets up its own gets none that it did not name. */
function backingServices(input: BackingInput): Pick<Commands, "databases" | "env" | "tools" | "setup" | "seed"> {
  const { projects, stated, settings, granted } = input;
  const { app } = settings;
  const variables = { ...stated.variables, ...input.variables, ...app.env };
  const isOwn = app.services.length + granted.services.length > 0 || namesDatabase({ ...granted.env, ...app.env });
  const asked = [...statedDatabases(stated.images, variables), ...projects.flatMap(({ needs = [] }) => needs)];
  const kinds = app.databases ?? (isOwn ? [] : DATABASE_KINDS.filter((kind) => asked.includes(kind)));
  // With no database in sight, a Node script called `migrate` may do anything, such as change a hosted database.
  const hasData =
    kinds.length > 0 ||
    projects.some(({ packageManager }) => !packageManager) ||
    Object.values(variables).some((value) => /^file:|\.(sqlite3?|db)$/.test(value));
  const fills = hasData && !isOwn && app.setup.length === 0 && (kinds.length > 0 || !settings.commands?.dev);
  return {
    ...planDatabases(kinds, variables),
    tools: databaseRanges(kinds, stated.images),
    setup: fills ? input.setup : [],
    seed: app.seed ?? (fills ? input.seed : []),
  };
}
