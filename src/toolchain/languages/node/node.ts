import subset from "semver/ranges/subset.js";
import validRange from "semver/ranges/valid.js";
import type { Detected, Folders, Toolchain, ToolRanges } from "../../toolchain.ts";
import { type PackageFolder, withManifest } from "./manifest.ts";
import { detectPackageManager, type PackageManager } from "./package-manager.ts";
import { buildSteps, databaseSteps, workspaceMembers } from "./preparation.ts";
import { checkCommands, devCommands, testCommands } from "./scripts.ts";

const TEST_FUNCTION = String.raw`\b(?:it|test|describe|context|suite|t|this)(?:\.\w+)*`;

export const node: Toolchain = {
  files: {
    manifests: [
      ...["package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"],
      ...["pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".yarnrc{,.yml}", ".pnpmfile.cjs"],
      ...["bun.lock{,b}", "bunfig.toml", "patches/*.patch"],
    ],
    projects: ["package.json"],
    packages: ["node_modules", ".yarn", ".pnp.*", ".pnpm-store"],
    tests: ["__tests__/**", "*.cy.*"],
    checkSettings: [
      "{jest,vitest,playwright,cypress,eslint,karma,ava}.{config,conf,workspace,setup}.*",
      "{.mocharc*,.eslintrc*,.eslintignore,.oxlintrc*,biome.json*,{ts,js}config*.json,.{c8,nyc}rc*}",
    ],
    mixedSettings: ["package.json", "vite.config.*"],
  },
  patterns: {
    skip: [
      new RegExp(String.raw`${TEST_FUNCTION}\.(?:skip|skipIf|runIf|todo|fixme|fails|failing)\b\s*[(.]`),
      /(?<![.\w])x(?:it|test|describe)\s*[("']/,
      /\b(?:it|test|describe|suite)\(.*[{,]\s*(?:skip|todo)\b(?!:\s*false)|^\s*skip:\s*(?:true|["'`])/,
    ],
    only: [new RegExp(String.raw`${TEST_FUNCTION}\.only\b`), /(?<![.\w])f(?:it|describe)\(["'`]|\bonly:\s*true/],
    testCase: [/(?:t\.)?(?:it|test)(?:\.\w+)?\s*[("'`]/],
    assertion: [/\.should\b|\.to[A-Z]\w*\(|\bt\.(?:is|equal|deepEqual)/],
    silencer: [/(?:eslint|oxlint)-disable|biome-ignore|@ts-(?:ignore|nocheck|expect-error)/],
    testSelection: [/\b(?:testMatch|testRegex|testPathIgnorePatterns|passWithNoTests|coverageThreshold)\b|"roots"\s*:/],
    checker: [/\b(?:jest|vitest|mocha|eslint|biome|tsc)\b|--test\b/],
    testRunner: [/jest|vitest|mocha|c8|nyc|node (?:\S+ )*--test|cypress run|playwright test/],
    launcher: [/npx|bunx|pnpm(?: exec)?|yarn/],
    plainInstall: [/(?:npm (?:ci|i|install)|(?:pnpm|bun) (?:i|install)|yarn(?: install)?)(?: -\S+)*/],
  },
  ignored: [
    ...["node_modules", "bower_components/", ".pnpm-store/", "**/.yarn/install-state.gz", "**/.yarn/unplugged/"],
    ...[".next/", ".nuxt/", ".astro/", ".svelte-kit/", ".turbo/", ".vite/", ".parcel-cache/", ".nyc_output/"],
    ...[".eslintcache", "*.tsbuildinfo", "npm-debug.log*", "yarn-error.log"],
  ],
  tools: [
    {
      name: "node",
      title: "Node",
      aliases: ["nodejs"],
      versionFiles: [".nvmrc", ".node-version"],
      probe: "node --version",
      packages: ["nodejs"],
      series: ["22", "24", "20", "18"],
    },
    {
      name: "bun",
      title: "Bun",
      versionFiles: [".bun-version"],
      probe: "bun --version",
      packages: ["bun"],
      series: ["1"],
    },
  ],
  detect,
};

async function detect([first, ...above]: Folders, stated: readonly string[]): Promise<Detected | undefined> {
  const folder = await withManifest(first);
  const folders = [folder, ...(await Promise.all(above.map(withManifest)))] as const;
  const warnings = folders.flatMap(({ problem }) => problem ?? []);
  // `npm start` also falls back on `server.js`.
  const bareServer = folder.has("server.js") ? ["node server.js"] : [];
  const { manifest } = folder;
  if (!manifest)
    return bareServer.length > 0 ? { install: [], check: [], test: [], dev: bareServer, warnings } : undefined;
  const app = { ...folder, manifest };
  const manager = await detectPackageManager(folders, stated);
  const { name, version, install } = manager;
  const members = await workspaceMembers(manager);
  const dev = devCommands(app, manifest, name);
  return {
    install: [install],
    check: checkCommands(app, members, name, stated),
    test: testCommands(manifest, name),
    dev: dev.length > 0 ? dev : bareServer,
    ...buildSteps(app, members, manager, stated),
    ...(await databaseSteps(app, manager)),
    tools: toolsOf(folders, manager),
    packageManager: version ? `${name}@${version}` : name,
    warnings,
  };
}

function toolsOf(folders: readonly [PackageFolder, ...PackageFolder[]], { name, version }: PackageManager): ToolRanges {
  const asked = folders.flatMap(({ manifest }) => [manifest?.volta?.node, manifest?.engines?.node]);
  // pnpm 11 crashes on an older Node, whatever the project itself allows.
  const forPnpm = name === "pnpm" && Number.parseInt(version ?? "", 10) >= 11 ? ">=22.13" : undefined;
  const stated = asked.map((text) => text?.trim().replace(/^v/, "")).find((text) => text && validRange(text));
  const node = forPnpm && !(stated && subset(stated, ">=22")) ? forPnpm : (stated ?? "*");
  const usesBun =
    name === "bun" || Object.values(folders[0].manifest?.scripts ?? {}).some((text) => /^bunx? /.test(text));
  return { node, ...(usesBun && { bun: (name === "bun" && version) || "*" }) };
}
