import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { dollars, withEnvFile } from "../../src/cli/program.ts";
import { packagePath } from "../../src/config/package-root.ts";
import { tempDir } from "../support/folders.ts";
import { until } from "../support/sandbox.ts";
import { CLI_ENTRY } from "../support/server-process.ts";
import { orchestrate } from "./command-line.ts";

const empty = tempDir();

test("every command's help has an example", async () => {
  const { status, stdout } = await orchestrate(["--help"], empty);
  const listed = stdout.slice(stdout.indexOf("Commands:")).match(/(?<=^ {2})[a-z]+/gm) ?? [];
  expect(status).toBe(0);
  expect(listed).toContain("check");
  for (const name of listed.filter((command) => command !== "help")) {
    const help = await orchestrate([name, "--help"], empty);
    expect(help).toMatchObject({ status: 0, stdout: expect.stringContaining(`$ orchestrate ${name}`) });
  }
});

test("help loads no command's code", () => {
  const imports = ["main", "program"].flatMap(
    (name) =>
      readFileSync(packagePath(`src/cli/${name}.ts`), "utf8").match(/(?<=^import (?!type )[^;]*from ")[^"]+/gm) ?? [],
  );
  const light = /^(node:.*|commander|\.\/program\.ts|\.\.\/core\/fault\.ts|\.\.\/config\/package-root\.ts)$/;
  expect(imports).toContain("commander");
  expect(imports.filter((name) => !light.test(name))).toEqual([]);
});

test.each([
  [["chek"], {}, "orchestrate: unknown command 'chek'. Did you mean check? See `orchestrate --help`.\n"],
  [
    ["check", "--jsn"],
    {},
    "orchestrate: unknown option '--jsn'. Did you mean --json? See `orchestrate check --help`.\n",
  ],
  [
    ["check"],
    { ORCHESTRATE_SANDBOX: "off" },
    expect.stringMatching(/^orchestrate: ORCHESTRATE_SANDBOX is "off"\. Set it to .*\n$/),
  ],
])("%j with %j gives one line and status 1", async (args, env, stderr) => {
  expect(await orchestrate(args, empty, env)).toEqual({ status: 1, stdout: "", stderr });
});

test("a .env file fills in only what is not set", () => {
  const folder = tempDir({ ".env": '\ufeffA=file\r\nB=file\r\n# note\r\nKEY="one\r\ntwo"\r\n', "venv/.env/x": "" });
  expect(withEnvFile({ B: "real" }, join(folder, ".env"))).toEqual({ A: "file", B: "real", KEY: "one\ntwo" });
  expect(withEnvFile({ B: "real" }, join(folder, "venv/.env"))).toEqual({ B: "real" });
  expect(withEnvFile({ B: "real" }, join(empty, ".env"))).toEqual({ B: "real" });
});

test("a budget is dollars above zero", () => {
  expect(["5", "$2.50", ".5"].map(dollars)).toEqual([5, 2.5, 0.5]);
  for (const wrong of ["0", "-1", "five", "", "1,5", "Infinity"]) expect(() => dollars(wrong)).toThrow("above zero");
});

const wrongSandbox = { ORCHESTRATE_SANDBOX: "off" };
const mistypedMcp = join(tempDir({ "mcp.json": '{ "mcpServers": { "docs": { "comand": "docs" } } }' }), "mcp.json");

test.each([
  [["check"], { ORCHESTRATE_MCP_FILE: mistypedMcp }, { errors: [{ message: expect.stringContaining("mcp.json:1") }] }],
  [
    ["check", "--run"],
    wrongSandbox,
    { commands: { test: null }, reason: { remedy: expect.stringContaining("Set it") } },
  ],
  [["inspect", "ftp://example.com"], {}, { findings: [] }],
  [["run", "Greet", "--budget", "five"], {}, { stages: [], reason: { code: "usage" } }],
  [["run"], {}, { stages: [], reason: { message: expect.stringContaining("task") } }],
  [["resume"], {}, { branch: null, report: null }],
  [["doctor", "--fix"], {}, { ok: false }],
  [["chek"], {}, { reason: { code: "usage" } }],
])("%j with --json and %j prints one document that says why it failed", async (args, env, fields) => {
  const { status, stdout, stderr } = await orchestrate([...args, "--json"], empty, env);
  expect(JSON.parse(stdout)).toMatchObject({ status: "failed", reason: { message: expect.any(String) } });
  expect(JSON.parse(stdout)).toMatchObject(fields);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(/^orchestrate: /) });
});

test.each([
  ["doctor", "SIGTERM", 143],
  ["check", "SIGTERM", 143],
  ["memory", "SIGINT", 130],
])("%s --json prints one document on %s", async (command, signal, status) => {
  // Each command starts git early. This one says so, and then lasts as long as the command does.
  const waits = '#!/bin/sh\ntouch "$0.started"\nwhile kill -0 $PPID; do sleep 0.1; done\n';
  const bin = tempDir({ git: { executable: waits } });
  const env = { PATH: `${bin}:${process.env.PATH}`, ORCHESTRATE_DATA_DIR: tempDir() };
  const child = spawn(process.execPath, [...CLI_ENTRY, command, "--json"], { cwd: empty, env });
  const [printed, ended] = [text(child.stdout), once(child, "exit")];
  await until(() => existsSync(join(bin, "git.started")));
  child.kill(signal);
  expect(JSON.parse(await printed)).toMatchObject({ status: "failed", reason: { code: "interrupted" } });
  expect(await ended).toEqual([status, null]);
});
