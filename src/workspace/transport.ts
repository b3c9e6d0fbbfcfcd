import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { codeOf, Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import { type Git, type GitOptions, type GitResult, gitFault } from "./git.ts";
import { isObjectId, type ObjectFormat, objectId } from "./object-store.ts";
import type { PushResult, Remote } from "./workspace.ts";

const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000, 15_000];
const LONGEST_DELAY_MS = 30_000;
/** A rate limit that names no time should last a minute. */
const DEFAULT_OUTAGE_MS = 60_000;
/** A stopped run still retries after delays up to this long, so that one failed request does not lose its work. */
const BRIEF_DELAY_MS = 1000;
const FETCH_TIMEOUT_MS = 30 * 60_000;
const PUSH_TIMEOUT_MS = 5 * 60_000;

const TRANSIENT_ERROR =
  /returned error: (5\d\d|429)|HTTP (5\d\d|429)|Could not resolve|Failed to connect|Couldn't connect|Connection reset|Empty reply|early EOF|unexpected disconnect|Operation too slow|transfer closed|timed out|Recv failure|Send failure|RPC failed; curl|gnutls_handshake|GnuTLS recv|SSL_ERROR_SYSCALL|remote end hung up|Internal Server Error|error in commit_refs/i;
const LOCAL_RACE = /shallow\.lock|shallow file has changed/;
const DENIED = /returned error: 40[134]|HTTP 40[13]|Authentication failed|could not read Username|not found/i;
const TOKEN_REJECTED = /returned error: 401|HTTP 401|Authentication failed|could not read Username/i;
const LOST_RACE = /but expected|reference already exists|incorrect old value|\.lock': File exists/;

// Git in the user's own clone must not run their hooks or change their files, whatever their settings say. Whether they
// trust the folder was settled when it was opened, but these commands check it again under another name.
const LOCAL_GIT = "git -c 'safe.directory=*' -c core.hooksPath=/dev/null -c core.fsmonitor=false";
const LOCAL_RECEIVER = `${LOCAL_GIT} -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack`;
/** A partial clone first has to get the objects that it lacks from its own remote, which takes the user's settings. */
const LOCAL_SENDER = `env -u GIT_ALLOW_PROTOCOL GIT_NO_LAZY_FETCH=0 ${LOCAL_GIT} upload-pack`;

/** A local clone may name its objects by SHA-256. GitHub has only SHA-1. */
export async function objectFormatOf(git: Git, remote: Remote): Promise<ObjectFormat> {
  if (!isClone(remote)) return "sha1";
  const { stdout } = await git.attempt(["rev-parse", "--show-object-format"], { cwd: remote.url, env: git.usersEnv });
  return stdout.includes("sha256") ? "sha256" : "sha1";
}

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
  const [sender, env] = isClone(remote) ? [[`--upload-pack=${LOCAL_SENDER}`], git.usersEnv] : [[], {}];
  const args = ["fetch", ...flags, ...sender, "--", address(remote), `+${source}:${destination}`];
  const result = await contact(git, remote, args, { timeoutMs: FETCH_TIMEOUT_MS, signal, env }, signal);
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
  if (verdict.includes("rejected]") && isTransient(verdict + result.stderr)) throw remoteFault("push", remote, result);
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
  const receiver = isClone(remote) ? [`--receive-pack=${LOCAL_RECEIVER}`] : [];
  const args = ["push", "--porcelain", ...receiver, "--", address(remote), refspec];
  return contact(git, remote, args, { timeoutMs: PUSH_TIMEOUT_MS }, stop);
}

async function contact(
  git: Git,
  remote: Remote,
  args: string[],
  options: GitOptions,
  stop: AbortSignal | undefined,
): Promise<GitResult> {
  // A token can be revoked at any moment. Each attempt has a new one, so only a second rejection is a denial.
  let rejections = 0;
  let waitedMs = 0;
  for (let attempt = 0; ; attempt++) {
    const startedAt = performance.now();
    const isLast = waitedMs >= (remote.outageMs ?? DEFAULT_OUTAGE_MS);
    // The API that issues tokens is usually down together with git.
    const config = await httpConfig(remote).catch((error: unknown) => {
      if (isLast || codeOf(error) !== "github-unavailable") throw error;
    });
    if (config) {
      const result = await git.attempt(args, { config, ...options });
      const shouldRetry = TOKEN_REJECTED.test(result.stderr)
        ? remote.token !== undefined && ++rejections === 1
        : LOCAL_RACE.test(result.stderr) || (isHttp(remote) && isTransient(result.stderr + result.stdout));
      if (result.status === 0 || (isLast && attempt > 0) || !shouldRetry) return result;
    }
    const delay = RETRY_DELAYS_MS[attempt] ?? LONGEST_DELAY_MS;
    waitedMs += performance.now() - startedAt + delay;
    await wait(delay, delay > BRIEF_DELAY_MS ? stop : options.signal);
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

function isClone(remote: Remote): boolean {
  return !isHttp(remote) && existsSync(join(remote.url, ".git"));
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
