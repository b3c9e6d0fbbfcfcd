import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import { type Git, type GitResult, gitFault } from "./git.ts";
import { isObjectId, objectId } from "./object-store.ts";
import type { PushResult, Remote } from "./workspace.ts";

/** The delays add up to a minute, which is how long a rate limit that names no time should last. */
const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000, 15_000, 30_000];
/** A stopped run still retries after delays up to this long, so that one failed request does not lose its work. */
const BRIEF_DELAY_MS = 1000;
const FETCH_TIMEOUT_MS = 30 * 60_000;
const PUSH_TIMEOUT_MS = 5 * 60_000;

const TRANSIENT_ERROR =
  /returned error: (5\d\d|429)|HTTP (5\d\d|429)|Could not resolve|Failed to connect|Couldn't connect|Connection reset|Empty reply|early EOF|unexpected disconnect|Operation too slow|transfer closed|shallow\.lock|shallow file has changed/i;
const DENIED = /returned error: 40[134]|HTTP 40[13]|Authentication failed|could not read Username|not found/i;
const TOKEN_REJECTED = /returned error: 401|HTTP 401|Authentication failed|could not read Username/i;
const LOST_RACE = /but expected|reference already exists|incorrect old value|\.lock': File exists/;

// A push to someone's own clone must not run their hooks or change their files, whatever their settings say.
const QUIET_RECEIVER =
  "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack";

/** Fetches `ref` to `destination` and gives its commit, or undefined when the remote has no such ref. */
export async function fetchRef(
  git: Git,
  remote: Remote,
  ref: string,
  destination: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const source = ref === "HEAD" || isObjectId(ref) ? ref : refName(ref);
  const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"];
  const args = ["fetch", ...flags, "--", address(remote), `+${source}:${destination}`];
  const result = await contact(git, remote, args, { timeoutMs: FETCH_TIMEOUT_MS, signal }, signal);
  if (result.status === 0) return git.text(["rev-parse", "--verify", `${destination}^{commit}`]);
  if (/couldn't find remote ref|not our ref/.test(result.stderr)) return undefined;
  throw remoteFault("fetch", remote, result);
}

/** `stop` lets a push that is under way finish, and ends the long waits between attempts. */
export async function pushRef(
  git: Git,
  remote: Remote,
  commit: string,
  ref: string,
  stop?: AbortSignal,
): Promise<PushResult> {
  const result = await send(git, remote, `${objectId(commit)}:${refName(ref)}`, stop);
  if (result.status === 0) return { kind: "pushed" };
  const verdict = /^!\t[^\t]*\t(.*)$/m.exec(result.stdout.toString())?.[1] ?? "";
  if (/^\[rejected\] \((fetch first|non-fast-forward)/.test(verdict)) return { kind: "behind" };
  if (verdict.startsWith("[remote rejected]") && LOST_RACE.test(verdict + result.stderr)) return { kind: "behind" };
  if (verdict.includes("rejected]") || /returned error: 403|HTTP 403/.test(result.stderr)) {
    const said = [...result.stderr.matchAll(/^remote: *(\S.*?) *$/gm)].map((match) => match[1]);
    const words = [...said, /\((.*)\)$/.exec(verdict)?.[1]].filter(Boolean).join("\n");
    return { kind: "refused", message: words || result.stderr.trim() };
  }
  throw remoteFault("push", remote, result);
}

/** A ref that is already gone counts as deleted. */
export async function deleteRemoteRef(git: Git, remote: Remote, ref: string, stop?: AbortSignal): Promise<void> {
  const result = await send(git, remote, `:${refName(ref)}`, stop);
  if (result.status !== 0 && !result.stderr.includes("remote ref does not exist")) {
    throw remoteFault("push", remote, result);
  }
}

function send(git: Git, remote: Remote, refspec: string, stop: AbortSignal | undefined): Promise<GitResult> {
  const isClone = !isHttp(remote) && existsSync(join(remote.url, ".git"));
  const receiver = isClone ? [`--receive-pack=${QUIET_RECEIVER}`] : [];
  const args = ["push", "--porcelain", ...receiver, "--", address(remote), refspec];
  return contact(git, remote, args, { timeoutMs: PUSH_TIMEOUT_MS }, stop);
}

async function contact(
  git: Git,
  remote: Remote,
  args: string[],
  limits: { timeoutMs: number; signal?: AbortSignal },
  stop: AbortSignal | undefined,
): Promise<GitResult> {
  // A token can be revoked at any moment. Each attempt has a new one, so only a second rejection is a denial.
  let rejections = 0;
  for (let attempt = 0; ; attempt++) {
    const result = await git.attempt(args, { config: await httpConfig(remote), ...limits });
    const delay = RETRY_DELAYS_MS[attempt];
    const shouldRetry = TOKEN_REJECTED.test(result.stderr)
      ? remote.token !== undefined && ++rejections === 1
      : isTransient(result.stderr);
    if (result.status === 0 || delay === undefined || !shouldRetry) return result;
    await wait(delay, delay > BRIEF_DELAY_MS ? stop : limits.signal);
  }
}

function isTransient(stderr: string): boolean {
  // A rate limit is a 403 too. A denial comes with its reason, which git shows after `remote:`.
  if (/returned error: 403|HTTP 403/.test(stderr)) return !/^remote: /m.test(stderr) || /rate limit/i.test(stderr);
  return TRANSIENT_ERROR.test(stderr) && !DENIED.test(stderr);
}

async function httpConfig(remote: Remote): Promise<Record<string, string>> {
  if (!isHttp(remote)) return {};
  const stalls = { "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120" };
  const token = await remote.token?.();
  if (!token) return stalls;
  return {
    ...stalls,
    // Git would send the header on to wherever a redirect points.
    "http.followRedirects": "false",
    "http.extraHeader": `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`,
  };
}

function isHttp(remote: Remote): boolean {
  return /^https?:\/\//i.test(remote.url);
}

function address(remote: Remote): string {
  return isHttp(remote) || remote.url.startsWith("file://") ? remote.url : resolve(remote.url);
}

function refName(ref: string): string {
  const forbidden = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u;
  if (ref.startsWith("refs/") && !forbidden.test(ref)) return ref;
  const remedy = "Choose a name without spaces, `..` or any of `~^:?*[\\`.";
  throw new Fault("bad-ref", `${JSON.stringify(ref)} is not a name that git allows for a ref.`, remedy, {
    reach: "run",
  });
}

function remoteFault(command: "fetch" | "push", remote: Remote, result: GitResult): Fault {
  const fault = gitFault(command, result);
  if (fault.code !== "git-failed") return fault;
  const what = `${command === "fetch" ? "fetch from" : "push to"} ${remote.url}`;
  const options = { reach: "run", log: result.stderr } as const;
  if (DENIED.test(result.stderr)) {
    const remedy = "Check that the repository exists and that the App is installed on it with access to its contents.";
    return new Fault("remote-denied", `Git was not allowed to ${what}.`, remedy, options);
  }
  const reason = /^(?:fatal|error): (.*)$/m.exec(result.stderr)?.[1] ?? fault.message;
  const remedy = "Check the repository's address and the connection to it, then resume.";
  return new Fault("remote-unreachable", `Git could not ${what}: ${reason}`, remedy, options);
}
