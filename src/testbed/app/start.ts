import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Sandbox, ScratchTree, Tree } from "../../sandbox/sandbox.ts";
import { DATABASES, type Database, databaseCommand } from "../../toolchain/databases.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { remedyFromLog } from "../route-fault.ts";
import { portOf, printedUrls } from "./address.ts";
import { pathProxyCommand, proxyRoutes } from "./path-proxy.ts";
import { probe } from "./probe.ts";
import { AppProcesses } from "./processes.ts";
import { discoverUrl, type StartingApp, waitForUrl } from "./ready.ts";
import type { Address, AppRecipe, RunningApp } from "./recipe.ts";
import { staticServerCommand } from "./static-server.ts";

/** A service on a Unix socket never opens a port, so the wait for one has to end. */
const SERVICE_WAIT_MS = 15_000;
const NOT_READY =
  /ECONNREFUSED|ECONNRESET|connection (refused|reset|terminated)|(could not|couldn't|can't|cannot|unable to|failed to) (connect|reach)|is the server running|starting up|not yet accepting|no response|loading the dataset/i;

/** A function that lists the ports opened since the function was created. */
type NewPorts = () => Promise<number[]>;

/** Starts the app in a fresh scratch tree. Throws a `Fault` with code `app-setup-failed` or `app-not-started`. */
export async function startApp(
  workspace: Pick<Workspace, "sandbox" | "scratch">,
  recipe: AppRecipe,
  signal: AbortSignal,
): Promise<RunningApp> {
  signal.throwIfAborted();
  const url = recipe.url === undefined ? undefined : parseUrl(recipe.url);
  return inFreshTree(workspace, recipe, signal, async (processes) => {
    const { tree } = processes;
    await checkRecipe(tree, recipe);
    if (url) await checkPortIsFree(tree, url, signal);
    await prepare(processes, recipe, workspace.sandbox);
    for (const command of recipe.seed ?? []) await seed(processes, recipe, command);
    const devPorts = await watchPorts(workspace.sandbox);
    await startServers(processes, recipe, url);
    const starting = { processes, recipe, ports: async () => withoutServices(await devPorts(), processes) };
    const address = url ? await waitForUrl(starting, url) : await discoverUrl(starting);
    const entry = await throughProxy(starting, address);
    processes.signal.throwIfAborted();
    return { url: entry, address, tree, log: () => processes.log(), stop: () => processes.stop() };
  });
}

/** A fresh scratch tree with the databases and the set-up, but no app: what tests and builds need. */
export function startDatabases(
  workspace: Pick<Workspace, "sandbox" | "scratch">,
  recipe: AppRecipe,
  signal: AbortSignal,
): Promise<ScratchTree> {
  return inFreshTree(workspace, recipe, signal, async (processes) => {
    await prepare(processes, recipe, workspace.sandbox);
    return { ...processes.tree, dispose: () => processes.stop() };
  });
}

async function inFreshTree<T>(
  workspace: Pick<Workspace, "sandbox" | "scratch">,
  recipe: AppRecipe,
  signal: AbortSignal,
  start: (processes: AppProcesses) => Promise<T>,
): Promise<T> {
  const processes = new AppProcesses(await workspace.scratch(), recipe, signal);
  try {
    return await start(processes);
  } catch (error) {
    const cause: unknown = processes.signal.aborted ? processes.signal.reason : error;
    await processes.stop();
    if (!(cause instanceof Fault && cause.log)) throw cause;
    // The log may only mention what the app can do without, so the general remedy stays too.
    const known = remedyFromLog(cause.log, workspace.sandbox.blockedHosts());
    throw known ? new Fault(cause.code, cause.message, `${known} ${cause.remedy}`, { log: cause.log }) : cause;
  }
}

function parseUrl(text: string): URL {
  const written = text.includes("://") ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    const remedy = "Set `app.url` to an address such as http://localhost:3000/, or leave it out.";
    throw new Fault("app-not-started", `${JSON.stringify(text)} is not a web address.`, remedy);
  }
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "localhost";
  return new URL(url.pathname.replace(/\/?$/, "/"), url.origin);
}

async function checkRecipe(tree: Tree, recipe: AppRecipe): Promise<void> {
  if (recipe.dev.length === 0 && recipe.staticDir === undefined) {
    const remedy = "Set `commands.dev` to the command that serves it.";
    throw new Fault("app-not-started", "No command is known that starts the app.", remedy);
  }
  if ((await tree.stat(recipe.directory || "."))?.type !== "directory") {
    const remedy = "Set `app.directory` to the app's folder, from the repository's root.";
    throw new Fault("app-not-started", `The folder ${recipe.directory} does not exist.`, remedy);
  }
}

/** Whatever answers before the app has started would be taken for it, and its pages reviewed instead. */
async function checkPortIsFree(tree: Tree, url: URL, signal: AbortSignal): Promise<void> {
  const [answer] = await probe(tree, [url.href], signal);
  if (answer?.outcome !== "answered") return;
  const remedy = "Stop that server, or give the app another port in `commands.dev` and `app.url`.";
  throw new Fault("app-not-started", `Another server already answers at ${url.href}.`, remedy);
}

async function watchPorts(sandbox: Sandbox): Promise<NewPorts> {
  const before = new Set(await sandbox.listeningPorts());
  return async () => (await sandbox.listeningPorts()).filter((port) => !before.has(port));
}

async function prepare(processes: AppProcesses, recipe: AppRecipe, sandbox: Sandbox): Promise<void> {
  await Promise.all((recipe.databases ?? []).map((database) => startDatabase(processes, recipe, database)));
  const ports = await watchPorts(sandbox);
  await startServices(processes, recipe, ports);
  for (const command of recipe.setup) await setUp(processes, recipe, command, ports);
}

/** Waits for the server's own word and not for its port, which without a sandbox may be another server's. */
async function startDatabase(processes: AppProcesses, recipe: AppRecipe, database: Database): Promise<void> {
  const { tool, ready } = DATABASES[database.kind];
  const server = await processes.start("database", tool.title, databaseCommand(database));
  const deadline = Date.now() + recipe.startTimeoutMs;
  while (!ready.test(server.output())) {
    if (Date.now() > deadline) {
      const message = `${tool.title} did not start within ${Math.round(recipe.startTimeoutMs / 1000)} s.`;
      throw new Fault("app-setup-failed", message, "Raise `app.start_timeout_seconds`.", { log: server.output() });
    }
    await processes.pause(50);
  }
}

async function seed(processes: AppProcesses, recipe: AppRecipe, command: string): Promise<void> {
  const { ok, ending } = await processes.runSetup(command);
  if (!ok)
    recipe.warn?.(`\`${command}\` ${ending}, so the app may lack its sample data. Correct it, or set \`app.seed\`.`);
}

/** Waits for each server behind `app.proxy`, starts the proxy, and returns the address that the browser is to use. */
async function throughProxy(starting: StartingApp, address: Address): Promise<string> {
  const { processes, recipe } = starting;
  const direct = new URL(address.url);
  if (!recipe.proxy) return direct.href;
  const routes = proxyRoutes({ "/": String(portOf(direct)), ...recipe.proxy });
  for (const [, port] of routes) await waitForUrl(starting, new URL(`http://localhost:${port}/`));
  const proxy = await processes.start(
    "proxy",
    `proxy for ${Object.keys(recipe.proxy).join(", ")}`,
    pathProxyCommand(routes),
  );
  while (printedUrls(proxy.output()).length === 0) await processes.pause(20);
  return new URL(direct.pathname, printedUrls(proxy.output())[0]).href;
}

async function startServices(processes: AppProcesses, recipe: AppRecipe, ports: NewPorts): Promise<void> {
  for (const command of recipe.services) await processes.start("service", command);
  const deadline = Date.now() + Math.min(SERVICE_WAIT_MS, recipe.startTimeoutMs);
  while ((await ports()).length < recipe.services.length && Date.now() < deadline) await processes.pause(100);
}

/** A database opens its port before it takes queries, so a command that could not connect is tried again. */
async function setUp(processes: AppProcesses, recipe: AppRecipe, command: string, ports: NewPorts): Promise<void> {
  const deadline = Date.now() + recipe.startTimeoutMs;
  for (;;) {
    const portsBefore = (await ports()).length;
    const result = await processes.runSetup(command);
    if (result.ok) return;
    const tooEarly = NOT_READY.test(result.output) || (await ports()).length > portsBefore;
    if (recipe.services.length === 0 || !tooEarly || result.timedOut || Date.now() > deadline) {
      const remedy = tooEarly
        ? "Check that `app.services` starts what `app.setup` connects to. If that is only slow, raise `app.start_timeout_seconds`."
        : "Read the log, and correct the command in `app.setup` or what it runs.";
      throw new Fault("app-setup-failed", `The set-up command \`${command}\` ${result.ending}.`, remedy, {
        log: processes.log(),
      });
    }
    await processes.pause(500);
  }
}

async function startServers(processes: AppProcesses, recipe: AppRecipe, url: URL | undefined): Promise<void> {
  for (const command of recipe.dev) await processes.start("dev", command);
  if (recipe.dev.length > 0) return;
  const folder = recipe.staticDir || ".";
  const path = posix.join(recipe.directory, folder);
  if ((await processes.tree.stat(path))?.type !== "directory") {
    const remedy = "Build it in `app.setup`, or set `commands.dev` to a command that serves the app.";
    throw new Fault("app-not-started", `The folder to serve, ${path}, does not exist.`, remedy, {
      log: processes.log(),
    });
  }
  await processes.start("dev", `serve ${folder}`, staticServerCommand(folder, url ? portOf(url) : 0));
}

/** A slow service may open its port only after the dev commands have started. */
function withoutServices(ports: number[], processes: AppProcesses): number[] {
  const announced = (role: "service" | "dev"): number[] => printedUrls(processes.output(role)).map(portOf);
  const [services, dev] = [announced("service"), announced("dev")];
  return ports.filter((port) => dev.includes(port) || !services.includes(port));
}
