import { expect, test } from "@jest/globals";
import { resolveCommands } from "../../src/config/detect.ts";
import { configured, type Files, memorySource } from "./configured.ts";

const manifest = (fields: object, path = "package.json") => ({ [path]: JSON.stringify(fields) });
const detect = async (files: Files) => resolveCommands(memorySource(files), (await configured(files)).settings);

test("a repository of text has no commands", async () => {
  expect(await detect({ "README.md": "" })).toEqual({ install: [], check: [], test: [], dev: [] });
});

test("a Vite app", async () => {
  const scripts = {
    dev: "vite",
    build: "tsc -b && vite build",
    lint: "eslint .",
    typecheck: "tsc",
    test: "vitest run",
  };
  expect(
    await detect({ ...manifest({ scripts, engines: { node: ">=20" } }), "package-lock.json": "{}", "index.html": "" }),
  ).toEqual({
    install: ["npm ci"],
    check: ["npm run typecheck", "npm run lint", "npm run build"],
    test: ["npm test"],
    dev: ["npm run dev"],
    tools: { node: ">=20" },
    packageManager: "npm",
  });
});

test.each([
  [{}, {}, "npm install --no-package-lock", "npm"],
  [{}, { "npm-shrinkwrap.json": "" }, "npm ci", "npm"],
  [{}, { "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, "pnpm install --frozen-lockfile", "pnpm@8"],
  [{}, { "pnpm-workspace.yaml": "" }, "pnpm install --no-lockfile", "pnpm"],
  [{ packageManager: "pnpm@9.1.0+sha512.ab" }, { "package-lock.json": "" }, "pnpm install --no-lockfile", "pnpm@9.1.0"],
  [{ packageManager: "npm@10.0.0" }, { "package-lock.json": "", "yarn.lock": "" }, "npm ci", "npm@10.0.0"],
  [{}, { "yarn.lock": "# yarn lockfile v1" }, "yarn install --frozen-lockfile", "yarn@1"],
  [{ packageManager: "yarn@1.22.22" }, {}, "yarn install --no-lockfile", "yarn@1.22.22"],
  [{}, { "yarn.lock": "__metadata:\r\n  version: 6\r\n" }, "yarn install --immutable", "yarn@3"],
  [{}, { "yarn.lock": "__metadata:\n  version: 8" }, "yarn install --immutable", "yarn@4"],
])("%j with %j installs by %s", async (fields, files, install, packageManager) => {
  expect(await detect({ ...manifest(fields), ...files })).toMatchObject({ install: [install], packageManager });
});

test.each([
  [{ test: 'echo "Error: no test specified" && exit 1' }, []],
  [{ test: "exit 0" }, []],
  [{ test: "echo start && node --test" }, ["npm test"]],
  [{ test: "jest -w 2" }, ["npm test"]],
  [{ test: "jest --watch=false" }, ["npm test"]],
  [{ test: "vitest" }, ["npm test -- --run"]],
  [{ test: "vitest --run --coverage" }, ["npm test"]],
  [{ test: "vitest && eslint ." }, ["npm exec -c 'vitest --run && eslint .'"]],
  [{ test: "vitest watch" }, ["npm exec -c 'vitest --run'"]],
  [{ test: "react-scripts test" }, ["npm test -- --watchAll=false"]],
  [{ test: "ng test" }, ["npm test -- --watch=false"]],
  [{ test: "jest --watchAll 'a b'" }, ["npm exec -c 'jest '\\''a b'\\'''"]],
  [{ test: "node --test --watch" }, ["npm exec -c 'node --test'"]],
  [{ test: "jest --watch", "test:ci": "jest" }, ["npm run test:ci"]],
  [{ "test:unit": "vitest" }, ["npm run test:unit -- --run"]],
])("the scripts %j are tested by %j", async (scripts, expected) => {
  expect((await detect(manifest({ scripts }))).test).toEqual(expected);
});

test.each([
  ["a start script", manifest({ scripts: { start: "node src/app.js" } }), { dev: ["npm run start"] }],
  ["a library's compiler", manifest({ scripts: { dev: "tsc --watch" } }), { dev: [] }],
  [
    "Next.js without a dev script",
    manifest({ scripts: { start: "next start" }, dependencies: { next: "15" } }),
    { dev: ["npx next dev"] },
  ],
  [
    "Vite without a script",
    { ...manifest({ devDependencies: { vite: "7" } }), "index.html": "" },
    { dev: ["npx vite"] },
  ],
  ["a bare server", { "server.js": "", "public/index.html": "" }, { dev: ["node server.js"] }],
  ["a page at the root", { "index.html": "" }, { dev: [], staticDir: "." }],
  ["a public folder", { ...manifest({}), "public/index.html": "" }, { dev: [], staticDir: "public" }],
])("the app is found from %s", async (_, files, expected) => {
  const { dev, staticDir } = await detect(files);
  expect({ dev, staticDir }).toEqual(expected);
});

test("a workspace's package is installed from the root, and run in its folder", async () => {
  const commands = await detect({
    ".github/orchestrate.yml": "app: { directory: apps/web }",
    ".nvmrc": "v22\r\n",
    ...manifest({ packageManager: "pnpm@10.0.0", scripts: { build: "turbo build" } }),
    "pnpm-workspace.yaml": "",
    "pnpm-lock.yaml": "",
    ...manifest({ scripts: { dev: "next dev", test: "vitest" } }, "apps/web/package.json"),
  });
  expect(commands).toMatchObject({
    install: ["cd ../.. && pnpm install --frozen-lockfile"],
    check: [],
    test: ["pnpm run test --run"],
    dev: ["pnpm run dev"],
    tools: { node: "22" },
  });
});

test("a sub-folder that is no workspace does not use the root's lock file", async () => {
  const files = {
    ".github/orchestrate.yml": "app: { directory: web }",
    "package-lock.json": "",
    ...manifest({}),
    ...manifest({}, "web/package.json"),
  };
  expect((await detect(files)).install).toEqual(["npm install --no-package-lock"]);
});

test("settings replace a command or turn it off, and the rest are detected", async () => {
  const commands = await detect({
    ".github/orchestrate.yml": "commands: { check: [a, b], dev: false }",
    "index.html": "",
    ...manifest({ scripts: { lint: "x", test: "jest" } }),
  });
  expect(commands).toMatchObject({ check: ["a", "b"], test: ["npm test"], dev: [] });
  expect(commands.staticDir).toBeUndefined();
});

test("a package.json with a byte-order mark is read, and a broken one is named", async () => {
  expect((await detect({ "package.json": '\ufeff{"scripts":{"test":"jest"}}' })).test).toEqual(["npm test"]);
  expect((await detect({ "package.json": "{,}" })).warnings).toMatchObject([{ file: "package.json" }]);
});
