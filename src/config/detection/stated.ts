import { posix } from "node:path";
import { parseEnv } from "node:util";
import { isRecord } from "../../core/json.ts";
import type { Folder } from "../../toolchain/toolchain.ts";
import { isProblem, parseFile } from "../parsing/document.ts";
import { expandVariables } from "../parsing/variables.ts";
import { statedDatabases } from "./databases.ts";

const MAX_FILES = 30;
const WORKFLOW = /^\.github\/workflows\/[^/]+\.ya?ml$/;
const DEV_CONTAINER = /^(\.devcontainer\/([^/]+\/)?|\.)devcontainer\.json$/;
/** `initializeCommand` is left out: it is meant for the developer's own machine. */
const LIFECYCLE = ["onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand"];
const COMPOSE = /^(\.devcontainer\/)?(docker-)?compose([.-](dev|development|local|override))?\.ya?ml$/;
const ENV_EXAMPLE =
  /^(\.?env(\.local|\.development)?[.-](example|sample|template|dist)([.-]\w+)?|(example|sample)\.env)$/;
/** Needs no quotes, is no secret or expression of CI's, and leaves the sandbox's own variables alone. */
const PLAIN_VARIABLE = /^(?!(CI|HOME|TMPDIR|NODE_OPTIONS|\w*(PATH|PROXY|COLOR))=)[A-Z][A-Z\d_]*=[\w.:/@+-]+$/;

/** What a repository says about running itself, outside its manifests. None of it is ever run as it is written. */
export interface Stated {
  /** The commands of its CI and its dev container, one step each. */
  commands: string[];
  /** The variables that CI gives each of its commands. */
  variablesOf: Map<string, [string, string][]>;
  /** The versions that CI sets up, by the name of the action's input: `node`, `python`. */
  versions: Map<string, string[]>;
  /** The container images that compose files and CI start, as `name:tag`. */
  images: string[];
  /** The variables that those containers and CI's jobs get. */
  variables: Record<string, string>;
  /** The labels of the compose services, one text for each service. */
  labels: string[];
}

function fields(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

/** Every string in a value, however it is nested. */
function texts(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(texts) : [];
}

/** Compose writes variables and labels as a map, or as a list of `NAME=value`. */
function pairs(value: unknown): [string, string][] {
  const lines = isRecord(value) ? Object.entries(value).map((entry) => entry.join("=")) : texts(value);
  return lines.map((line) => [line.replace(/=.*/s, ""), expandVariables(line.replace(/^[^=]*=?/, ""), {}).text]);
}

async function readAll(folder: Folder, pattern: RegExp): Promise<Record<string, unknown>[]> {
  const paths = folder.files.filter((file) => pattern.test(file)).slice(0, MAX_FILES);
  const parsed = await Promise.all(
    paths.map(async (path) => parseFile({ path, text: (await folder.read(path)) ?? "" })),
  );
  return parsed.map((result) => (isProblem(result) ? {} : fields(result.value)));
}

/** The jobs that judge a change. Releases and scheduled jobs say nothing about what a pull request has to pass. */
async function checkingJobs(root: Folder): Promise<Record<string, unknown>[]> {
  return (await readAll(root, WORKFLOW)).flatMap(({ on, jobs, env }) => {
    const text = JSON.stringify(on ?? "");
    const judges = /"pull_request"/.test(text) || (/"push"/.test(text) && !/"tags"/.test(text));
    const kept = Object.entries(fields(jobs)).filter(([name]) => judges || name === "copilot-setup-steps");
    return kept.map(([, job]) => ({ ...fields(job), env: { ...fields(env), ...fields(fields(job).env) } }));
  });
}

function stepsOf(job: Record<string, unknown>): Record<string, unknown>[] {
  return Array.isArray(job.steps) ? job.steps.map(fields) : [];
}

function commandsIn(script: unknown): string[] {
  const text = texts(script).join(Array.isArray(script) ? " " : "\n");
  return text.split(/\n|&&|;/).map((command) => command.trim());
}

function versionsOf(jobs: readonly Record<string, unknown>[]): Stated["versions"] {
  const versions: Stated["versions"] = new Map();
  for (const job of jobs) {
    const scopes = { matrix: fields(fields(job.strategy).matrix), env: fields(job.env) };
    for (const [input, value] of stepsOf(job).flatMap((step) => pairs(step.with))) {
      const tool = /^(\w+)-version$/.exec(input)?.[1];
      const [, scope, name = ""] = /\b(matrix|env)\.([\w-]+)/.exec(value) ?? [];
      const found = scope === "matrix" || scope === "env" ? texts(scopes[scope][name]) : [value];
      if (tool) versions.set(tool, [...(versions.get(tool) ?? []), ...found]);
    }
  }
  return versions;
}

/** Reads CI and the dev container at the root, and the compose files in any of these folders. */
export async function readStated(root: Folder, folders: readonly Folder[]): Promise<Stated> {
  const jobs = await checkingJobs(root);
  const lifecycle = (await readAll(root, DEV_CONTAINER)).flatMap((container) => LIFECYCLE.map((key) => container[key]));
  const steps = jobs.flatMap((job) =>
    stepsOf(job).flatMap(({ run, env }) =>
      commandsIn(run).map((command) => [command, pairs({ ...fields(job.env), ...fields(env) })] as const),
    ),
  );
  const composed = (await Promise.all(folders.map((folder) => readAll(folder, COMPOSE)))).flat();
  const services = [...composed, ...jobs].flatMap((parent) => Object.values(fields(parent.services)).map(fields));
  // A service in a profile is optional: `docker compose up` does not start it.
  const started = services.filter(({ profiles }) => profiles === undefined);
  const variables = [...started, ...jobs].flatMap(({ environment, env }) => pairs(environment ?? env));
  return {
    commands: [...steps.map(([command]) => command), ...lifecycle.flatMap(commandsIn)],
    variablesOf: new Map(steps.toReversed()),
    versions: versionsOf(jobs),
    images: started
      .flatMap(({ image }) => texts(image))
      .map((image) => posix.basename(expandVariables(image, {}).text)),
    variables: Object.fromEntries(variables.reverse()),
    labels: started.map(({ labels }) =>
      pairs(labels)
        .map((pair) => pair.join("="))
        .join("\n"),
    ),
  };
}

/** A command with the plain variables that CI gives it, apart from those that `isTaken` says are decided here. */
export function withCiVariables(
  command: string,
  { variablesOf }: Stated,
  isTaken: (pair: [string, string]) => boolean,
): string {
  const short = (text: string): string => text.replace(" run ", " ");
  const [, variables = []] = [...variablesOf].find(([stated]) => short(stated) === short(command)) ?? [];
  const words = variables.filter((pair) => !isTaken(pair)).map((pair) => pair.join("="));
  return [...words.filter((word) => PLAIN_VARIABLE.test(word)), command].join(" ");
}

/**
 * The example that a developer would copy to `.env`, unless the folder has a `.env` already. Of several, it is the one
 * that asks for the fewest databases beyond the repository's containers, and then the one with the plainest name.
 */
export async function envExampleIn(folder: Folder, { images }: Stated): Promise<string | undefined> {
  const names = folder.has(".env") ? [] : folder.files.filter((file) => ENV_EXAMPLE.test(file));
  const ranked = await Promise.all(
    names.map(async (name) => ({ name, databases: statedDatabases(images, await readEnvFile(folder, name)).length })),
  );
  return ranked.sort((a, b) => a.databases - b.databases || a.name.length - b.name.length)[0]?.name;
}

export async function readEnvFile(folder: Folder, name: string): Promise<Record<string, string>> {
  return parseEnv((await folder.read(name)) ?? "") as Record<string, string>;
}

/** The paths that Traefik, nginx or Caddy send to a port, if the repository's compose file starts one of them. */
export async function statedProxy(app: Folder, { labels, images }: Stated): Promise<Record<string, string>> {
  const routes = labels.flatMap((text) => {
    const [path, port] = [/PathPrefix\(`(\/[\w/-]+)`\)/.exec(text)?.[1], /server\.port=(\d+)/.exec(text)?.[1]];
    return path && port ? [[path, port]] : [];
  });
  const files = app.files.filter((file) => /(^|\/)(nginx[^/]*\.conf|nginx\/[^/]+\.conf|Caddyfile)$/.test(file));
  const inUse = images.some((image) => /^(nginx|caddy)/.test(image)) ? files.slice(0, MAX_FILES) : [];
  const text = (await Promise.all(inUse.map(app.read))).join("\n");
  const nginx = /location\s+(?:\^~\s+)?(\/[\w/-]+)\s*\{[^}]*proxy_pass\s+http:\/\/[\w.-]+:(\d+)([\w/-]*)/g;
  const caddy = /reverse_proxy\s+(\/[\w/-]+)\*?\s+[\w.-]*:(\d+)()/g;
  for (const [, path = "", port, prefix] of [...text.matchAll(nginx), ...text.matchAll(caddy)]) {
    routes.push([path, `${port}${prefix}`]);
  }
  return Object.fromEntries(routes);
}
