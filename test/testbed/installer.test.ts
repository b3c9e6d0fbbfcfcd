import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "@jest/globals";
import { InstallCache } from "../../src/testbed/install-cache.ts";
import { Testbed } from "../../src/testbed/testbed.ts";
import { configured } from "../config/configured.ts";
import { git, type TemporaryRemote, temporaryRemote } from "../support/git.ts";
import { testPolicy } from "../support/sandbox.ts";
import { sh } from "../workspace/writer.ts";

const SETTINGS = ".github/orchestrate.yml";
/** Stands in for npm: it fetches a package, writes to the home folder, and runs the project's hook as npm does. */
const NPM = `#!/bin/sh
[ "$1" = run ] || { mkdir -p node_modules/left-pad && echo 1 >node_modules/left-pad/version && echo 1 >~/.plugin; }
mkdir -p dist && cp src/* dist/`;
const PROJECT = {
  "package.json": JSON.stringify({ scripts: { prepare: "build" } }),
  "package-lock.json": "{}",
  "src/a.js": "one",
  ".gitignore": "dist\n",
};

let origin: TemporaryRemote;
afterEach(() => origin.close());

function openOrigin(files) {
  origin = temporaryRemote({ ...PROJECT, ...files, "tools/bin/npm": { executable: NPM } });
  return origin.tip();
}

async function testbedAt(commit, { settings = "", fillsAt = commit, tools = {}, allowedHosts = [], ...options } = {}) {
  const repository = await origin.open();
  await repository.fetch("refs/heads/main");
  const policy = testPolicy({ toolchains: [join(origin.clone, "tools")], env: { TOKEN: "granted" }, allowedHosts });
  const packageCacheDir = join(origin.dir, "packages");
  const [steps, notes] = [[], []];
  const warn = (note) => notes.push(note);
  const workspace = await repository.checkout(commit, { policy, packageCacheDir, protectedPaths: [], warn });
  const testbed = new Testbed({
    ...{ repository, workspace, policy, start: commit, signal: new AbortController().signal, warn, ...options },
    settings: (await configured({ [SETTINGS]: settings })).settings,
    operator: { tools: { dir: join(origin.dir, "tools"), ...tools } },
    kept: { cache: new InstallCache(join(origin.dir, "installs")), fillsAt },
    announce: (step, detail) => steps.push(step === "install" ? detail : step),
  });
  const fault = await testbed.installer.install();
  const moveTo = async (next) => {
    await repository.fetch("refs/heads/main");
    await workspace.moveTo(next);
    await testbed.installer.install();
  };
  return { steps, notes, fault, moveTo, workspace, sh: (script) => sh(workspace.tree, script) };
}

const keptInstalls = () => (existsSync(join(origin.dir, "installs")) ? readdirSync(join(origin.dir, "installs")) : []);

describe("kept installs", () => {
  test("the same commit installs nothing, other sources run only the hooks, and another lock file installs", async () => {
    const first = openOrigin({});
    const filled = await testbedAt(first);
    expect(filled.steps).toEqual(["npm ci"]);
    await filled.sh("echo tampered >node_modules/left-pad/version");

    const again = await testbedAt(first);
    expect(again.steps).toEqual(["restore"]);
    expect(await again.sh("cat node_modules/left-pad/version ~/.plugin dist/a.js")).toBe("1\n1\none");

    const edited = await testbedAt(origin.commit({ "src/a.js": null, "src/b.js": "two" }));
    expect(edited.steps).toEqual(["restore", "npm run prepare"]);
    expect(await edited.sh("ls dist node_modules")).toBe("dist:\nb.js\n\nnode_modules:\nleft-pad");

    expect((await testbedAt(origin.commit({ "package-lock.json": "{ }" }))).steps).toEqual(["npm ci"]);
    expect(keptInstalls()).toHaveLength(2);
  });

  test("only the trusted commit fills the cache, and a damaged entry is installed again", async () => {
    const base = openOrigin({});
    await testbedAt(origin.commit({ "src/a.js": "by an agent" }), { fillsAt: base });
    expect(keptInstalls()).toEqual([]);

    await testbedAt(base);
    writeFileSync(join(origin.dir, "installs", keptInstalls()[0], "packages"), "damaged".repeat(1000));
    const repaired = await testbedAt(base);
    expect([repaired.steps, repaired.fault]).toEqual([["restore", "npm ci"], undefined]);
  });

  test("a clean workspace drops what an earlier commit's sources made, and keeps its packages", async () => {
    const clean = await testbedAt(openOrigin({}), { clean: true });
    await clean.moveTo(origin.commit({ "src/a.js": null, "src/b.js": "two" }));
    expect(clean.steps).toEqual(["npm ci", "npm run prepare"]);
    expect(await clean.sh("ls dist; ls node_modules")).toBe("b.js\nleft-pad");

    await clean.sh("mkdir node_modules/dropped");
    await clean.moveTo(origin.commit({ "package-lock.json": "{ }" }));
    expect(await clean.sh("ls node_modules")).toBe("left-pad");
  });

  test("a team's own install is kept for the same sources only", async () => {
    const settings = "commands: { install: cp src/a.js made }";
    const first = openOrigin({});
    await testbedAt(first, { settings });
    const clean = await testbedAt(first, { settings, clean: true });
    expect([...clean.steps, await clean.sh("cat made")]).toEqual(["restore", "one"]);

    const next = origin.commit({ "src/a.js": "two" });
    await clean.moveTo(next);
    const fresh = await testbedAt(next, { settings });
    expect([await clean.sh("cat made"), await fresh.sh("cat made")]).toEqual(["two", "two"]);
  });
});

describe("tools", () => {
  test("a team that set its commands for the host's packages is not stopped by a subfolder's install", async () => {
    const first = openOrigin({ "client/package.json": "{}", "client/bun.lock": "" });
    const { fault, notes } = await testbedAt(first, { settings: "commands: { test: npm test }" });
    expect([fault, notes.at(-1)]).toEqual([undefined, expect.stringContaining("`cd client && bun install")]);
  });

  test("an install whose registry is down names the registry, and not the command", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const host = `127.0.0.1:${server.address().port}`;
    await once(server.close(), "close");
    const settings = `commands: { install: 'curl -sf --noproxy "" http://${host}/' }`;
    const { fault } = await testbedAt(openOrigin({}), { settings, allowedHosts: [host] });
    expect(fault.remedy).toContain(`The sandbox allows ${host}, but this machine could not connect`);
  });

  test("an agent's shell has app.env, with granted secrets filled in", async () => {
    const settings = `app: { env: { API_KEY: "\${TOKEN}" } }`;
    expect(await (await testbedAt(openOrigin({}), { settings })).sh("echo $API_KEY")).toBe("granted");
  });

  test("without micromamba the host's tools are used, and a missing one is named with its cure", async () => {
    const { notes, fault } = await testbedAt(openOrigin({ ".nvmrc": "12", "bun.lock": "", "package-lock.json": null }));
    expect(notes[0]).toContain(`The repository asks for Node 12, and the sandbox has ${process.version}.`);
    expect(fault).toMatchObject({ code: "install-failed", remedy: expect.stringMatching(/asks for Bun.*micromamba/) });
  });
});

test("a submodule is there when the clone has it, and is otherwise named", async () => {
  openOrigin({});
  const library = temporaryRemote({ "index.js": "library" });
  for (const name of ["here", "absent"]) {
    git(origin.clone, "-c", "protocol.file.allow=always", "submodule", "add", library.url, name);
  }
  git(origin.clone, "commit", "-m", "Add two submodules");
  git(origin.clone, "submodule", "deinit", "absent");
  const repository = await origin.open({ remote: { url: origin.clone } });
  const notes = [];
  const options = { policy: testPolicy(), packageCacheDir: join(origin.dir, "packages"), protectedPaths: [] };
  const commit = await repository.fetch("HEAD");
  const workspace = await repository.checkout(commit, { ...options, warn: (note) => notes.push(note) });

  expect(await sh(workspace.tree, "cat here/index.js")).toBe("library");
  expect(notes).toEqual([expect.stringContaining("The submodule absent is empty")]);
  expect(await repository.diff(commit, await workspace.snapshot())).toEqual([]);
});
