import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { tempDir } from "../support/folders.ts";
import { startScenario } from "../support/scenario.ts";
import { changesReadme } from "../support/scripts/index.ts";
import { projectPath } from "../support/server-process.ts";

/** Each test installs every dependency from the registry, some twice. */
const INSTALL_MS = 1_800_000;

let dir: string;
let clone: string;

/** Without what the `npm run` around this test says about its own package. */
async function run(cwd: string, ...[program, ...args]: string[]): Promise<string> {
  const own = /^npm_(package_|lifecycle_|command$|config_local_prefix$)/;
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name)));
  const PATH = process.env.PATH.split(":").filter((folder) => !folder.endsWith("node_modules/.bin"));
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_prefer_offline: "true" };
  const env = { ...inherited, ...quiet, PATH: PATH.join(":") };
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
}

async function folder(name: string): Promise<string> {
  await mkdir(join(dir, name));
  return join(dir, name);
}

beforeAll(async () => {
  dir = tempDir();
  clone = await folder("clone");
  const listed = await run(projectPath(""), "git", "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard");
  for (const path of listed.split("\0").filter((name) => name && existsSync(projectPath(name)))) {
    await cp(projectPath(path), join(clone, path));
  }
  const identity = "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false";
  await run(clone, "sh", "-c", `git init -q && git add -A && git ${identity} commit -qm Copy`);
}, INSTALL_MS);
afterAll(() => removeFolder(dir), INSTALL_MS);

async function expectToOpenAPullRequest(main: string) {
  const s = await startScenario({ entry: [main], scripts: changesReadme() });
  try {
    const repo = s.repository();
    await repo.openIssue({ title: "Fix the greeting", body: "", labels: ["orchestrate"] });
    await s.idle();
    expect(await s.server.logged("Run ended")).toMatchObject({ status: "success" });
    expect(repo.file(`refs/pull/${repo.pulls[0].number}/head`, "README.md")).toContain("Welcome to the shop.");
  } finally {
    await s.close();
  }
}

async function expectBuiltInAgents(bin: string) {
  const project = tempDir();
  await run(project, "git", "init", "-q");
  const { agents, errors } = JSON.parse(await run(project, bin, "check", "--json"));
  expect(agents.map(({ name }) => name)).toContain("planner");
  expect(errors).toEqual([]);
}

test(
  "the tarball, installed globally, turns an issue into a pull request",
  async () => {
    // A dry run still runs the package's own scripts. The Dockerfile's test installs from the lock file.
    expect(await run(clone, "npm", "ci", "--dry-run", "--loglevel=notice")).toContain("scripts/prepare.mjs");
    expect(existsSync(join(clone, "dist"))).toBe(false);
    await symlink(projectPath("node_modules"), join(clone, "node_modules"));
    await writeFile(join(clone, ".env"), "WEBHOOK_SECRET=private\n");
    const [{ filename, files }] = JSON.parse(await run(clone, "npm", "pack", "--json", "--pack-destination", dir));
    const packed = new Set(files.map(({ path }) => path.split("/")[0]));
    expect([...packed]).toEqual(expect.arrayContaining(["LICENSE", "agents", "app.yml", "dist", "schemas"]));
    expect([".env", "src", "test"].filter((name) => packed.has(name))).toEqual([]);

    const prefix = await folder("global");
    await run(dir, "npm", "install", "--global", "--prefix", prefix, join(dir, filename));
    await expectBuiltInAgents(join(prefix, "bin/orchestrate"));
    await expectToOpenAPullRequest(join(prefix, "bin/orchestrate"));
  },
  INSTALL_MS,
);

test(
  "an install from a git URL builds itself",
  async () => {
    const project = await folder("from-git");
    await writeFile(join(project, "package.json"), "{}");
    await run(project, "npm", "install", `git+file://${clone}`);
    await expectBuiltInAgents(join(project, "node_modules/.bin/orchestrate"));
  },
  INSTALL_MS,
);

/** Carries out the Dockerfile's COPY lines and npm steps in folders, and gives the last stage's. */
async function buildWithoutDocker(): Promise<string> {
  const read = (name: string) => readFileSync(join(clone, name), "utf8");
  const inContext = read(".dockerignore").match(/(?<=^!).+/gm);
  const stages: string[] = [];
  for (const line of read("Dockerfile").replaceAll("\\\n", "").split("\n")) {
    const [instruction, ...words] = line.split(/ +/);
    if (instruction === "FROM") stages.push(await folder(`stage-${stages.length}`));
    if (instruction === "RUN" && words[0] === "npm") await run(stages.at(-1), "sh", "-c", words.join(" "));
    if (instruction !== "COPY") continue;
    const target = words.pop();
    const fromBuild = words[0] === "--from=build";
    // A program from another image is no part of the package.
    if (words[0].startsWith("--from=") && !fromBuild) continue;
    for (const source of words.slice(fromBuild ? 1 : 0)) {
      if (!fromBuild) expect(inContext).toContain(source);
      const from = fromBuild ? source.replace("/opt/orchestrate", stages[0]) : join(clone, source);
      if (target.endsWith("/")) await mkdir(join(stages.at(-1), target), { recursive: true });
      await run(stages.at(-1), "cp", "-a", from, target);
    }
  }
  return stages.at(-1);
}

test(
  "what the Dockerfile puts in the image turns an issue into a pull request",
  async () => {
    const image = await buildWithoutDocker();
    expect(existsSync(join(image, "node_modules/jest"))).toBe(false);
    await expectToOpenAPullRequest(join(image, "dist/cli/main.js"));
  },
  INSTALL_MS,
);
