import { X509Certificate } from "node:crypto";
import { dirname, join } from "node:path";
import { parse as parseIni } from "ini";
import type { Environment } from "../../core/environment.ts";
import { findProgram, readOrEmpty, runProgram } from "../programs.ts";
import type { NodeInstallation } from "./node.ts";

/** What the sandbox takes over from the operator's package managers. It never includes a registry's credentials. */
export interface HostSettings {
  /** Lines for an npmrc: registries, and how to treat them. */
  npm: Record<string, string>;
  yarnRegistry: string | undefined;
  corepack: Record<string, string>;
  /** Every registry that the operator has named. */
  registries: URL[];
  upstream: { http: string | undefined; https: string | undefined; bypass: string };
  /** Certificates to trust beside the system's, as PEM. */
  certificates: string;
}

const CARRIED_OVER = ["strict-ssl", "omit-lockfile-registry-resolved", "replace-registry-host", "audit"];
const CA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE"];
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

export function readHostSettings(env: Environment, node: NodeInstallation): HostSettings {
  const config = readNpmConfig(env, node);
  const text = (key: string): string | undefined => (config[key] ? String(config[key]) : undefined);
  const npm: Record<string, string> = {};
  for (const [key, value] of Object.entries(config)) {
    const registry = /^(@[^:]+:)?registry$/.test(key) ? withoutCredentials(String(value)) : undefined;
    if (registry) npm[key] = registry;
    else if (CARRIED_OVER.includes(key)) npm[key] = String(value);
  }
  const corepackRegistry = withoutCredentials(env.COREPACK_NPM_REGISTRY) ?? npm.registry;
  const yarnRegistry = withoutCredentials(readYarnRegistry(env)) ?? npm.registry ?? corepackRegistry;
  const corepack: Record<string, string> = {};
  if (corepackRegistry) corepack.COREPACK_NPM_REGISTRY = corepackRegistry.replace(/\/$/, "");
  // Keep an empty value: some mirrors have no signatures.
  if (env.COREPACK_INTEGRITY_KEYS !== undefined) corepack.COREPACK_INTEGRITY_KEYS = env.COREPACK_INTEGRITY_KEYS;
  const named = Object.entries(npm).flatMap(([key, value]) => (key.endsWith("registry") ? [value] : []));
  const http = text("proxy") ?? (env.http_proxy || env.HTTP_PROXY || undefined);
  return {
    npm,
    yarnRegistry,
    corepack,
    registries: [...named, yarnRegistry, corepackRegistry].flatMap((address) => (address ? [new URL(address)] : [])),
    upstream: {
      http,
      https: text("https-proxy") ?? (env.https_proxy || env.HTTPS_PROXY || http),
      bypass: text("noproxy") ?? (env.no_proxy || env.NO_PROXY || ""),
    },
    certificates: readCertificates([text("cafile"), ...CA_VARIABLES.map((name) => env[name])], config.ca),
  };
}

/**
 * Where npm, and the package managers that corepack fetches, go when the operator has named no registry. Starting npm
 * takes a while, so this is asked only when the proxy first needs it.
 */
export async function defaultRegistries(env: Environment, node: NodeInstallation): Promise<URL[]> {
  const npm = node.npm ? [node.executable, join(node.npm, "bin/npm-cli.js")] : [findProgram("npm", env.PATH) ?? "npm"];
  const answer = await runProgram([...npm, "config", "get", "registry"], { PATH: env.PATH, HOME: env.HOME });
  const corepack = node.corepack ? readOrEmpty(join(node.corepack, "dist/lib/corepack.cjs")) : "";
  const downloads = [...corepack.matchAll(/url: "(https:\/\/[\w.-]+\/)[^"]*\{\}/g)].map((match) => match[1] ?? "");
  return [answer.trim(), ...downloads].filter((address) => URL.canParse(address)).map((address) => new URL(address));
}

function readNpmConfig(env: Environment, node: NodeInstallation): Record<string, unknown> {
  const fromEnv = Object.fromEntries(
    Object.entries(env)
      .filter(([name, value]) => /^npm_config_/i.test(name) && value)
      .map(([name, value]) => [name.slice("npm_config_".length).toLowerCase().replaceAll("_", "-"), value]),
  );
  const files = [
    node.npm && join(node.npm, "npmrc"),
    fromEnv.globalconfig ?? join(dirname(dirname(node.executable)), "etc/npmrc"),
    env.HOME && join(env.HOME, ".config/pnpm/rc"),
    fromEnv.userconfig ?? (env.HOME && join(env.HOME, ".npmrc")),
  ];
  const expand = (text: string): string => text.replace(/\$\{(\w+)\??\}/g, (_all, name: string) => env[name] ?? "");
  const layers = files.map((file) => (file ? parseIni(expand(readOrEmpty(file).replace(/^\uFEFF/, ""))) : {}));
  return Object.assign({}, ...layers, fromEnv);
}

function readYarnRegistry(env: Environment): string | undefined {
  const files = env.HOME ? [".yarnrc.yml", ".yarnrc"].map((name) => readOrEmpty(`${env.HOME}/${name}`)) : [];
  const inFiles = /^"?(?:npmRegistryServer:|registry)"?\s+["']?([^"'\s]+)/m.exec(files.join("\n"))?.[1];
  return env.YARN_NPM_REGISTRY_SERVER || env.YARN_REGISTRY || inFiles;
}

export function withoutCredentials(address: string | undefined): string | undefined {
  if (!address || !/^https?:/i.test(address) || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  return url.origin + url.pathname;
}

/** Extracts only the certificates: an operator's PEM file may hold a private key too. */
function readCertificates(files: (string | undefined)[], inline: unknown): string {
  const own = new Set(files.flatMap((file) => (file && !SYSTEM_BUNDLES.includes(file) ? [file] : [])));
  const texts = [...[...own].map(readOrEmpty), ...[inline ?? []].flat().map(String)];
  const pattern = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
  return (texts.join("\n").replaceAll("\\n", "\n").match(pattern) ?? []).filter(isCertificate).join("\n");
}

/** One damaged entry would make Node ignore the whole bundle. */
function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

export function systemCertificates(): string {
  return SYSTEM_BUNDLES.reduce((found, file) => found || readOrEmpty(file), "");
}
