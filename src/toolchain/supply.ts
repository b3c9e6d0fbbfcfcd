import { existsSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { basename, join } from "node:path";
import semver from "semver";
import type { Environment } from "../core/environment.ts";
import { codeOf, messageOf } from "../core/fault.ts";
import { withoutCredentials } from "../sandbox/environment/host-settings.ts";
import { runProgram } from "../sandbox/programs.ts";
import type { ProjectEnvironment } from "../sandbox/sandbox.ts";
import { TOOLS } from "./table.ts";
import type { Tool, ToolRanges } from "./toolchain.ts";

/** The variables that micromamba and the tools read their registries, proxies and certificates from. */
const HOST_VARIABLES =
  /^(HOME|XDG_CONFIG_HOME|(CONDA|MAMBA|PIP|UV|BUNDLE|COMPOSER)_\w+|GO(PROXY|ENV)|\w+_proxy|SSL_CERT_\w+|\w+_CA_BUNDLE)$/i;

export interface ToolStore {
  /** Where supplied tools are kept, for all repositories. */
  dir: string;
  /** The path of micromamba. Without it nothing is supplied. */
  micromamba: string | undefined;
}

export interface SupplyOptions {
  store: ToolStore;
  hostEnv: Environment;
  /** The operator's own toolchain folders. */
  toolchains: readonly string[];
  /** Runs shell text in the sandbox, and returns its output if it succeeds. */
  probe(command: string): Promise<string | undefined>;
  /** Called when a download begins. */
  announce(tool: string): void;
  signal: AbortSignal;
}

export interface Supplied extends Omit<ProjectEnvironment, "paths"> {
  /** Each tool that the sandbox has, with its version or its folder. Equal lists mean equal tools. */
  identity: string[];
  /** For each tool that is missing or in another version, the cause and the fix. */
  problems: Map<string, { missing: boolean; text: string }>;
}

/** Gives one sandbox the tools that its project asks for: the host's where they fit, and otherwise conda-forge's. */
export class ToolSupply {
  readonly #options: SupplyOptions;
  /** What the sandbox had before anything was supplied. */
  readonly #hostVersions = new Map<string, string | undefined>();

  constructor(options: SupplyOptions) {
    this.#options = options;
  }

  async supply(ranges: ToolRanges): Promise<Supplied> {
    const supplied: Supplied = { toolchains: [], registries: [], env: {}, identity: [], problems: new Map() };
    for (const tool of TOOLS.filter(({ name }) => Object.hasOwn(ranges, name))) {
      const range = ranges[tool.name] ?? "*";
      const { prefix, version, cause } = await this.#choose(tool, range);
      if (cause) {
        const text = `The repository asks for ${tool.title}${range === "*" ? "" : ` ${range}`}, and the sandbox has ${version ?? "none"}. ${cause}`;
        supplied.problems.set(tool.name, { missing: version === undefined, text });
      }
      if (version === undefined) continue;
      if (prefix) supplied.toolchains.push(prefix);
      supplied.identity.push(`${tool.name} ${prefix ?? version}`);
      Object.assign(supplied.env, tool.env);
      await this.#addRegistries(tool, supplied);
    }
    return supplied;
  }

  /** The host's tool if it fits, then a supplied release that fits, then whichever of the two can be had. */
  async #choose(tool: Tool, range: string): Promise<{ prefix?: string; version?: string; cause?: string }> {
    if (!this.#hostVersions.has(tool.name)) this.#hostVersions.set(tool.name, await this.#options.probe(tool.probe));
    const output = this.#hostVersions.get(tool.name);
    const number = semver.coerce(/\d+\.\d+(\.\d+)?/.exec(output ?? "")?.[0])?.version;
    const host = output === undefined ? {} : { version: `v${number}` };
    if (output !== undefined && fits(tool, number, range)) return host;
    try {
      return await this.#provide(tool, range);
    } catch (error) {
      this.#options.signal.throwIfAborted();
      const other = output === undefined && range !== "*" ? await this.#provide(tool, "*").catch(() => host) : host;
      return { ...other, cause: messageOf(error) };
    }
  }

  /** The folder of a fitting release, which is installed now unless it is there already. */
  async #provide(tool: Tool, range: string): Promise<{ prefix: string; version: string }> {
    const { dir, micromamba } = this.#options.store;
    const onHost = `${tool.title} on the host, or add its folder to ORCHESTRATE_TOOLCHAINS.`;
    if (tool.packages.length === 0) throw new Error(`Install ${onHost}`);
    const fitting = seriesFor(tool, range);
    const linkOf = (series: string): string => join(dir, `${tool.name}-${series}`);
    const version = fitting.find((series) => existsSync(linkOf(series))) ?? fitting[0] ?? "";
    if (!existsSync(linkOf(version))) {
      if (!micromamba) throw new Error(`Put micromamba on the host's PATH to have it supplied, or install ${onHost}`);
      await this.#install(micromamba, tool, version, linkOf(version));
    }
    return { prefix: await realpath(linkOf(version)), version };
  }

  /** A conda prefix cannot be moved, so it is made under a name of its own and published by a symlink when complete. */
  async #install(micromamba: string, tool: Tool, series: string, link: string): Promise<void> {
    const { store, announce, signal } = this.#options;
    announce(`${tool.title} ${series === "0" ? "" : series}`.trim());
    await mkdir(store.dir, { recursive: true });
    const folder = await realpath(await mkdtemp(`${link}.`));
    const [main, ...others] = tool.packages;
    // With `--quiet` it would not say why a download failed.
    const options = ["--yes", "--root-prefix", join(store.dir, "conda"), "--prefix", join(folder, "env")];
    try {
      const packages = ["--override-channels", "--channel", "conda-forge", `${main}=${series}`, ...others];
      await runProgram([micromamba, "create", ...options, ...packages], this.#hostEnv([]), signal);
      await symlink(join(basename(folder), "env"), link);
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      // Another run has installed the same release meanwhile.
      if (codeOf(error) === "EEXIST") return;
      const said =
        /[\w-]+ [^\n]*does not exist|Download error.*/.exec(messageOf(error))?.[0] ??
        messageOf(error).trim().split("\n").at(-1);
      const remedy = said?.startsWith("Download error")
        ? "Check the host's network, proxy and certificates"
        : `Set \`tools.${tool.name}\` to a version that conda-forge has`;
      throw new Error(`micromamba could not install it: ${said?.slice(0, 200)}. ${remedy}.`);
    }
  }

  /** The tool is asked on the host, where no file of the repository can change its answer. */
  async #addRegistries({ askRegistry }: Tool, supplied: Supplied): Promise<void> {
    const env = this.#hostEnv([...supplied.toolchains, ...this.#options.toolchains]);
    const answer = askRegistry ? await runProgram(askRegistry, env).catch(() => "") : "";
    for (const [, name, written] of answer.matchAll(/^(?:(\w+)=)?(\S+)$/gm)) {
      const address = withoutCredentials(written);
      if (address) supplied.registries.push(new URL(address));
      if (address && name) supplied.env[name] = address;
    }
  }

  #hostEnv(toolchains: readonly string[]): Environment {
    const { hostEnv } = this.#options;
    const PATH = [...toolchains.map((folder) => join(folder, "bin")), hostEnv.PATH].join(":");
    return { ...Object.fromEntries(Object.entries(hostEnv).filter(([name]) => HOST_VARIABLES.test(name))), PATH };
  }
}

/** The release series of a version, such as 22 for Node and 3.12 for Python. */
function seriesOf(tool: Tool, version: semver.SemVer | null): string[] {
  const parts = tool.series[0]?.split(".").length;
  return version ? [[version.major, version.minor].slice(0, parts).join(".")] : [];
}

/** The series that fit a range, the preferred one first. conda-forge has only some patches, so none is asked for. */
function seriesFor(tool: Tool, range: string): string[] {
  const preferred = tool.series.filter((series) => semver.intersects(series, range));
  return preferred.length > 0 ? preferred : seriesOf(tool, semver.minVersion(range));
}

/** A later patch of the pinned series is all that could be supplied anyway. */
function fits(tool: Tool, version: string | undefined, range: string): boolean {
  if (range === "*" || !version || semver.satisfies(version, range)) return true;
  const sameSeries = String(seriesOf(tool, semver.parse(version))) === String(seriesOf(tool, semver.parse(range)));
  return sameSeries && semver.gte(version, range);
}
