import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterEach, beforeEach, expect, jest, test } from "@jest/globals";
import { Fault } from "../../src/core/fault.ts";
import * as time from "../../src/core/time.ts";
import { writeFiles } from "../support/folders.ts";
import type { TemporaryRemote } from "../support/git.ts";

// The pauses between attempts add up to a minute, so here each lasts a hundredth of its time.
jest.unstable_mockModule("../../src/core/time.ts", () => ({
  ...time,
  wait: (ms, signal) => time.wait(ms / 100, signal),
}));
const { git, temporaryRemote } = await import("../support/git.ts");

const basic = (token) => Buffer.from(`x-access-token:${token}`).toString("base64");

let origin: TemporaryRemote;
let server: Server;
let url: string;
let intercept: (request, response) => unknown;

async function serveGit(request, response) {
  const { pathname, search } = new URL(request.url, url);
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: origin.dir,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "app",
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
  };
  const backend = spawn("git", ["http-backend"], { env });
  request.pipe(backend.stdin.on("error", () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  response.setHeader("content-type", /content-type: (.*)/i.exec(output.toString("latin1", 0, end))[1]);
  response.end(output.subarray(end + 4));
}

beforeEach(async () => {
  origin = temporaryRemote({ "a.txt": "a\n" });
  server = createServer((request, response) => intercept(request, response) || serveGit(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${server.address().port}/remote.git`;
});

afterEach(async () => {
  server.closeAllConnections();
  server.close();
  await origin.close();
});

const open = (token, more = {}) =>
  origin.open({ remote: { url, token }, hostEnv: { PATH: process.env.PATH }, ...more });

test("each fetch and push has a fresh token, which is in no argument list and on no disk", async () => {
  const log = join(origin.dir, "arguments.log");
  const realGit = spawnSync("sh", ["-c", "command -v git"]).stdout.toString().trim();
  writeFiles(origin.dir, { "bin/git": { executable: `#!/bin/sh\necho "$@" >> ${log}\nexec ${realGit} "$@"\n` } });
  let issued = 0;
  intercept = (request, response) =>
    request.headers.authorization !== `Basic ${basic(`canary-token-${issued}`)}` && response.writeHead(401).end();
  const hostEnv = { PATH: `${origin.dir}/bin:${process.env.PATH}` };
  const repository = await open(async () => `canary-token-${++issued}`, { hostEnv });
  const head = await repository.fetch("refs/heads/main");
  expect(await repository.push(head, "refs/heads/copy")).toEqual({ kind: "pushed" });
  expect(issued).toBe(2);
  const holding = (text) => spawnSync("grep", ["-rlF", "--", text, origin.dir]).stdout.toString();
  expect(holding("push --porcelain")).toContain(log);
  expect(holding("canary-token") + holding(basic("canary-token-1").slice(0, 32))).toBe("");
});

test("a rejected token is a fault, with no prompt and no help from the user's settings", async () => {
  intercept = (_, response) => response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  const ran = join(origin.dir, "ran");
  writeFiles(origin.dir, { ask: { executable: `#!/bin/sh\ntouch ${ran}\n` } });
  const ask = join(origin.dir, "ask");
  git(origin.dir, "config", "--file", ".gitconfig", "credential.helper", ask);
  const hostEnv = { PATH: process.env.PATH, HOME: origin.dir, GIT_ASKPASS: ask, SSH_ASKPASS: ask };
  const repository = await open(async () => "expired", { hostEnv });
  await expect(repository.fetch("refs/heads/main")).rejects.toMatchObject({ code: "remote-denied" });
  expect(spawnSync("test", ["-e", ran]).status).toBe(1);
});

test("a token that was revoked is replaced, once", async () => {
  let issued = 0;
  let isValid = () => issued % 2 === 0;
  intercept = (_, response) => !isValid() && response.writeHead(401, { "www-authenticate": "Basic" }).end();
  const repository = await open(async () => `token-${++issued}`);
  const head = await repository.fetch("refs/heads/main");
  expect(await repository.push(head, "refs/heads/copy")).toEqual({ kind: "pushed" });
  isValid = () => false;
  await expect(repository.fetch("refs/heads/main")).rejects.toMatchObject({ code: "remote-denied" });
  expect(issued).toBe(6);
});

test("a 502 is tried again, and a 403 on a push is a refusal", async () => {
  let requests = 0;
  intercept = (_, response) => ++requests === 1 && response.writeHead(502).end();
  const repository = await open(async () => "token");
  const head = await repository.fetch("refs/heads/main");
  expect(head).toBe(origin.tip());
  intercept = (_, response) => response.writeHead(403, { "content-type": "text/plain" }).end("It is archived.");
  expect(await repository.push(head, "refs/heads/x")).toEqual({ kind: "refused", message: "It is archived." });
});

test("a rate limit and a run of failures are waited out", async () => {
  const failures = [403, 502, 403, 503];
  intercept = (_, response) => failures.length > 0 && response.writeHead(failures.shift()).end();
  const repository = await open(async () => "token");
  const head = await repository.fetch("refs/heads/main");
  failures.push(403);
  expect([head, await repository.push(head, "refs/heads/x")]).toEqual([origin.tip(), { kind: "pushed" }]);
});

test("a 403 without a reason is a refusal once every attempt has had it", async () => {
  const repository = await open(async () => "token");
  const head = await repository.fetch("refs/heads/main");
  let requests = 0;
  intercept = ({ method }, response) => method === "POST" && ++requests && response.writeHead(403).end();
  expect([(await repository.push(head, "refs/heads/x")).kind, requests]).toEqual(["refused", 8]);
});

test("an outage is waited out for as long as the remote says, also when no token can be had", async () => {
  // The pauses after these failures add up to three and a half minutes.
  let failures = 11;
  intercept = (request) => failures-- > 0 && request.socket.destroy();
  let tokens = 0;
  const token = async () => {
    if (++tokens === 1) throw new Fault("github-unavailable", "GitHub is down.", "Wait.");
    return "token";
  };
  const patient = await origin.open({ remote: { url, token, outageMs: 600_000 } });
  expect(await patient.fetch("refs/heads/main")).toBe(origin.tip());
  failures = 99;
  const hasty = await origin.open({ remote: { url, token, outageMs: 1 } });
  await expect(hasty.fetch("refs/heads/main")).rejects.toMatchObject({ code: "remote-unreachable" });
  expect(failures).toBe(97);
});

test("a stopped run's push gets over a hiccup, but does not wait out an outage", async () => {
  const run = new AbortController();
  let failures = 0;
  intercept = (_, response) => failures-- > 0 && response.writeHead(502).end();
  const repository = await open(async () => "token", { signal: run.signal });
  const head = await repository.fetch("refs/heads/main");
  run.abort(new Error("Stopped"));

  failures = 2;
  expect(await repository.push(head, "refs/heads/x")).toEqual({ kind: "pushed" });
  failures = 3;
  await expect(repository.push(head, "refs/heads/y")).rejects.toThrow("Stopped");
});

test("the token does not follow a redirect", async () => {
  const paths = [];
  intercept = (request, response) => {
    paths.push(request.url.split("/")[1]);
    return response.writeHead(301, { location: request.url.replace("remote", "moved") }).end();
  };
  await expect((await open(async () => "token")).fetch("refs/heads/main")).rejects.toThrow(/301/);
  expect(paths).toEqual(["remote.git"]);
});

test("cancelling ends a fetch that hangs", async () => {
  const run = new AbortController();
  intercept = () => run.abort(new Error("Cancelled")) ?? true;
  await expect((await open(undefined, { signal: run.signal })).fetch("refs/heads/main")).rejects.toThrow("Cancelled");
});
