import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";
import { findNode } from "../../src/sandbox/environment/node.ts";
import { findProgram } from "../../src/sandbox/programs.ts";
import { tempDir } from "../support/folders.ts";
import { inOwnProcess, patiently, temporaryTree, until } from "../support/sandbox.ts";

/** Package installs are the one thing that leaves loopback, so they run as the product does, in a process of its own. */
async function withRegistry(files, body, node = process.execPath) {
  const script = `
    const box = await temporaryTree(${JSON.stringify(files)});
    const sh = async (command, tree = box.tree) => {
      const result = await tree.run(command, patiently());
      if (!result.ok) throw new Error(command + " " + result.ending + ": " + result.output);
      return result.output.trim();
    };
    try { console.log(JSON.stringify(await (async () => { ${body} })())); } finally { await box.close(); }`;
  return JSON.parse((await promisify(execFile)(node, inOwnProcess(script))).stdout);
}

test("Vite installs through the proxy, and renews its cache and serves in a scratch tree", async () => {
  const files = {
    "package.json": JSON.stringify({ type: "module", dependencies: { vite: "7", ms: "2" } }),
    "index.html": '<script type="module" src="/main.js"></script>',
    "main.js": 'import ms from "ms"; document.title = ms(1000);',
  };
  const result = await withRegistry(
    files,
    `await sh("npm install --no-audit && npx vite optimize");
    const scratch = await box.sandbox.scratch(box.source);
    await sh("npx vite optimize --force && npx vite build", scratch);
    const server = await scratch.start("npx vite --force", patiently());
    const port = await until(async () => (await box.sandbox.listeningPorts())[0]);
    const url = "http://localhost:" + port + "/main.js";
    const served = await sh(["node", "-e", "fetch(process.argv[1]).then((r) => r.text()).then(console.log)", url], scratch);
    return { served, log: server.output(), built: fs.existsSync(box.dir + "/dist"), blocked: box.sandbox.blockedHosts() };`,
  );
  expect(result).toEqual({
    served: expect.stringContaining("/node_modules/.vite/deps/ms.js"),
    log: expect.not.stringMatching(/error/i),
    built: false,
    blocked: [],
  });
});

test.each([
  ["npm", "10.9.2"],
  ["pnpm", "9.15.9"],
  ["yarn", "1.22.22"],
  ["yarn", "4.9.2"],
])("%s %s is fetched for the packageManager field, and installs", async (name, version) => {
  const files = {
    "package.json": JSON.stringify({ packageManager: `${name}@${version}`, scripts: { go: "node go.js" } }),
    "go.js": 'console.log(require("ms")(2000))',
  };
  const output = await withRegistry(
    files,
    `await sh("${name} add ms@2"); return sh("${name} --version && ${name} run go");`,
  );
  expect(output.split("\n")).toEqual(expect.arrayContaining([version, "2s"]));
});

test("without that field, an older lock file chooses the version, also from a folder below it", async () => {
  const files = {
    "a/package.json": "{}",
    "a/pnpm-lock.yaml": "lockfileVersion: '6.0'\n",
    "a/src/index.js": "",
    "b/package.json": "{}",
    "b/yarn.lock": "# Generated\n\n__metadata:\n  version: 6\n",
  };
  const output = await withRegistry(files, 'return sh("cd a/src && pnpm --version && cd ../../b && yarn --version");');
  expect(output).toMatch(/^8\.\d+\.\d+\n3\.\d+\.\d+$/);
});

test("a Node under a home folder works inside, and shows nothing else of that home", async () => {
  const home = tempDir();
  const prefix = join(home, ".nvm/versions/node/current");
  try {
    mkdirSync(join(prefix, "etc"), { recursive: true });
    cpSync(process.execPath, join(prefix, "bin/node"));
    cpSync(findNode().npm, join(prefix, "lib/node_modules/npm"), { recursive: true, dereference: true });
    writeFileSync(join(prefix, "etc/npmrc"), "_authToken=canary-token");
    writeFileSync(join(home, "key.pem"), "canary-key");
    // This Node has no corepack, like Node 25.
    const files = { "package.json": JSON.stringify({ packageManager: "yarn@1.22.22" }) };
    const command = `node -p process.execPath && yarn --version && ls -A ${home} && ls ${prefix}`;
    const output = await withRegistry(files, `return sh(${JSON.stringify(command)});`, join(prefix, "bin/node"));
    expect(output.split("\n")).toEqual([join(prefix, "bin/node"), "1.22.22", ".nvm", "bin", "lib"]);
  } finally {
    rmSync(home, { recursive: true });
  }
});

test("PostgreSQL starts inside, and other commands reach it by TCP and by its socket", async () => {
  const debian = "/usr/lib/postgresql";
  const bin = existsSync(debian)
    ? join(debian, readdirSync(debian).at(-1), "bin")
    : dirname(findProgram("initdb", process.env.PATH));
  const box = await temporaryTree({}, { policy: { toolchains: [dirname(bin)] } });
  try {
    expect(await box.tree.run("initdb --no-sync -D /tmp/data", patiently())).toMatchObject({ ok: true });
    const server = await box.tree.start("postgres -D /tmp/data", patiently());
    await until(() => /ready to accept|FATAL/.test(server.output()));
    const query = "psql -Atc 'select current_user' postgres";
    expect((await box.tree.run(`${query}; PGHOST=localhost ${query}`, patiently())).output).toBe("sandbox\nsandbox\n");
  } finally {
    await box.close();
  }
});
