import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";

// The script runs in a checkout of its own, with a PATH of programs that only note how they were called.
let dir: string;
const sudo = process.getuid() === 0 ? "" : "sudo ";

function write(path, text, mode = 0o644) {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text, { mode });
}
const program = (name, body = "") => write(`bin/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
const noting = (name, then = "") => program(name, `echo "${name} $*" >> '${dir}/calls'\n${then}`);
const remove = (...names) => names.map((name) => rmSync(join(dir, "bin", name)));
const lock = (path, packages) => write(path, JSON.stringify({ packages }));

function setup(args = [], env = {}) {
  const options = { env: { PATH: join(dir, "bin"), HOME: dir, ...env }, encoding: "utf8" } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(dir, "scripts/setup.mjs"), ...args], options);
  const calls = existsSync(join(dir, "calls")) ? readFileSync(join(dir, "calls"), "utf8").trim().split("\n") : [];
  return { status, stdout, stderr, calls };
}

beforeEach(() => {
  dir = tempDir();
  cpSync("scripts/setup.mjs", join(dir, "scripts/setup.mjs"));
  const packages = { "node_modules/a": { version: "1.0.0" } };
  lock("package-lock.json", { "": {}, ...packages, "node_modules/other-os": { version: "1.0.0", optional: true } });
  lock("node_modules/.package-lock.json", packages);
  write("node_modules/a/package.json", "{}");
  for (const name of ["git", "ssh-keygen", "rg", "bwrap", "bash", "nsenter", "setsid", "mount", "chromium"])
    program(name);
  program("fc-list", "echo Liberation Sans; echo Noto Color Emoji");
  noting("npm");
  noting("sudo");
  symlinkSync("/usr/bin/env", join(dir, "bin/env"));
});

test("does and says nothing when all is there", () => {
  noting("apt-get");
  expect(setup()).toEqual({ status: 0, stdout: "", stderr: "", calls: [] });
});

test.each([
  ["node_modules is missing", () => rmSync(join(dir, "node_modules"), { recursive: true })],
  ["a package was deleted", () => rmSync(join(dir, "node_modules/a"), { recursive: true })],
  ["the lock file wants another version", () => lock("package-lock.json", { "node_modules/a": { version: "2.0.0" } })],
])("runs npm ci when %s", (_name, change) => {
  change();
  expect(setup().calls).toEqual([expect.stringMatching(/^npm ci /)]);
});

test.each([
  ["dnf", "dnf install -y ripgrep bubblewrap"],
  ["pacman", "pacman -S --needed --noconfirm ripgrep bubblewrap"],
  ["apk", "apk add ripgrep bubblewrap"],
])("installs only what is missing with %s, and says so", (installer, call) => {
  noting(installer);
  remove("rg", "bwrap");
  const { calls, stderr } = setup();
  expect(calls).toEqual([sudo + call]);
  expect(stderr).toContain(`Installing ripgrep, bubblewrap with ${installer}`);
  expect(stderr.includes("That takes sudo")).toBe(sudo !== "");
});

test("installs fonts with Arial's widths although there are others", () => {
  noting("dnf");
  program("fc-list", "echo DejaVu Sans; echo Liberation Sans Narrow; echo Noto Color Emoji");
  expect(setup().calls).toEqual([`${sudo}dnf install -y fontconfig liberation-fonts`]);
});

test.each([
  ["with its headless shell", "echo 'Version: 150.0-1'", /apt-get install .* chromium chromium-headless-shell$/],
  ["alone", `[ "$2" != chromium ] || echo 'Version: 150.0-1'`, /apt-get install .* chromium$/],
])("takes Chromium from apt where apt has it, %s", (_, aptCache, install) => {
  noting("apt-get");
  program("apt-cache", aptCache);
  remove("chromium");
  expect(setup().calls).toEqual([`${sudo}apt-get update`, expect.stringMatching(install)]);
});

test("installs Playwright's Chromium where the system's is a snap", () => {
  noting("apt-get");
  program("apt-cache");
  program("chromium", 'exec /snap/bin/chromium "$@"');
  write("node_modules/playwright/cli.js", 'require("fs").appendFileSync("calls", process.argv.slice(2).join(" "))');
  expect(setup().calls).toEqual([`${sudo}apt-get update`, "install --with-deps --no-shell chromium"]);
});

test("names what to install when it knows no package manager", () => {
  remove("rg");
  expect(setup()).toMatchObject({ status: 1, stderr: expect.stringContaining("Install ripgrep with this system's") });
});

test("needs no bubblewrap when the sandbox is switched off", () => {
  remove("bwrap");
  expect(setup([], { ORCHESTRATE_SANDBOX: "none" })).toMatchObject({ status: 0, stderr: "" });
});

test("gives the cures when bubblewrap may not make namespaces", () => {
  program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
  expect(setup().stderr).toMatch(/uid map.*apparmor_restrict_unprivileged_userns=0.*seccomp=unconfined/s);
});

test("fails when an install fails, or an option is unknown", () => {
  expect(setup(["--ful"])).toMatchObject({ status: 1, stderr: expect.stringContaining("Unknown option --ful") });
  program("npm", "exit 1");
  rmSync(join(dir, "node_modules"), { recursive: true });
  expect(setup()).toMatchObject({ status: 1, stderr: expect.stringMatching(/`npm ci .*` failed/) });
});
