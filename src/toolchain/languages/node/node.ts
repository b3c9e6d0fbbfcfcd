import validRange from "semver/ranges/valid.js";
import type { Detected, Folders, Toolchain } from "../../toolchain.ts";
import { type PackageFolder, withManifest } from "./manifest.ts";
import { detectPackageManager } from "./package-manager.ts";
import { checkCommands, devCommands, testCommands } from "./scripts.ts";

const TEST_FUNCTION = String.raw`\b(?:it|test|describe|context|suite|t|this)(?:\.\w+)*`;

export const node: Toolchain = {
  files: {
    manifests: [
      ...["package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc"],
      ...["pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock"],
    ],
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
  },
  ignored: [
    ...["node_modules", "bower_components/", ".pnpm-store/", "**/.yarn/install-state.gz", "**/.yarn/unplugged/"],
    ...[".next/", ".nuxt/", ".astro/", ".svelte-kit/", ".turbo/", ".vite/", ".parcel-cache/", ".nyc_output/"],
    ...[".eslintcache", "*.tsbuildinfo", "npm-debug.log*", "yarn-error.log"],
  ],
  detect,
};

async function detect([first, ...above]: Folders): Promise<Detected> {
  const app = await withManifest(first);
  const folders = [app, ...(await Promise.all(above.map(withManifest)))] as const;
  const range = await nodeRange(folders);
  const warnings = folders.flatMap(({ problem }) => problem ?? []);
  const stated = { ...(range && { nodeRange: range }), ...(warnings.length > 0 && { warnings }) };
  // `npm start` also falls back on `server.js`.
  const bareServer = (await app.has("server.js")) ? ["node server.js"] : [];
  if (!app.manifest) return { install: [], check: [], test: [], dev: bareServer, ...stated };
  const { name, version, install } = await detectPackageManager(folders);
  const dev = await devCommands(app, app.manifest, name);
  return {
    install: [install],
    check: checkCommands(app.manifest, name),
    test: testCommands(app.manifest, name),
    dev: dev.length > 0 ? dev : bareServer,
    packageManager: version ? `${name}@${version}` : name,
    ...stated,
  };
}

async function nodeRange(folders: readonly PackageFolder[]): Promise<string | undefined> {
  for (const { manifest, read } of folders) {
    const pinned = (await read(".nvmrc")) ?? (await read(".node-version"));
    const asked = [pinned?.replace(/#.*/g, ""), manifest?.volta?.node, manifest?.engines?.node];
    const range = asked.map((text) => text?.trim().replace(/^v/, "")).find((text) => text && validRange(text));
    if (range) return range;
  }
  return undefined;
}
