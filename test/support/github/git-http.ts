import { spawn } from "node:child_process";
import { buffer } from "node:stream/consumers";
import { GIT_ENV } from "./bare-git.ts";
import type { RepositoryState } from "./repository-state.ts";
import type { Answer } from "./routes/route.ts";
import type { Incoming, Resolved, Services } from "./server.ts";
import { allows, type Token } from "./tokens.ts";

const GIT_PATH = /^\/([^/]+)\/([^/]+)\.git(\/(?:info\/refs|git-upload-pack|git-receive-pack))$/;
const CHALLENGE = { "www-authenticate": 'Basic realm="GitHub"' };

const refused = (status: number, raw: string, headers = {}): Answer => ({
  status,
  raw,
  headers: { "content-type": "text/plain", ...headers },
});

/** Git over HTTP. The routes are `git/refs`, `git/fetch` and `git/push`. */
export function resolveGit({ world, tokens }: Services, incoming: Incoming): Resolved | undefined {
  const [, owner, name, path] = GIT_PATH.exec(incoming.url.pathname) ?? [];
  if (!path) return undefined;
  const pushes = (incoming.url.searchParams.get("service") ?? path).endsWith("git-receive-pack");
  const route = path === "/info/refs" ? "git/refs" : pushes ? "git/push" : "git/fetch";

  const handle = async (): Promise<Answer> => {
    const repo = world.repository(owner, name);
    const { authorization } = incoming.headers;
    if (!authorization && repo && !repo.private && !pushes) return backend(repo, path, incoming, {});
    const [user, secret] = Buffer.from(authorization?.replace(/^basic /i, "") ?? "", "base64")
      .toString()
      .split(":");
    let token: Token;
    try {
      token = tokens.check(user === "x-access-token" ? secret : undefined);
    } catch {
      return refused(401, "Invalid username or token.", CHALLENGE);
    }
    if (!repo || token.repositories?.includes(repo.name) === false) return refused(404, "Repository not found.");
    if (!allows(token.permissions, pushes ? "contents:write" : "contents:read")) {
      return refused(403, "Write access to repository not granted.");
    }
    if (pushes && repo.archived) return refused(403, "This repository was archived so it is read-only.");
    return route === "git/push" ? receive(repo, path, incoming, token) : backend(repo, path, incoming, {});
  };
  return { route, isWrite: false, pushes, handle };
}

async function receive(repo: RepositoryState, path: string, incoming: Incoming, token: Token): Promise<Answer> {
  const answer = await backend(repo, path, incoming, {
    PROTECTED_BRANCHES: repo.bypassesRules ? "" : repo.protectedBranches.join(" "),
    ALLOWED_SIGNERS: repo.bypassesRules ? "" : repo.allowedSigners,
    MAY_WRITE_WORKFLOWS: allows(token.permissions, "workflows:write") ? "yes" : "",
  });
  const commands = incoming.body.toString("latin1", 0, 4096).split("PACK")[0];
  for (const [, before, after, ref] of commands.matchAll(/([0-9a-f]{40}) ([0-9a-f]{40}) (refs\/heads\/[^\0\n]+)/g)) {
    const moved = /[^0]/.test(before) && /[^0]/.test(after) && repo.git.commitOf(ref) === after;
    if (moved && !repo.git.isAncestor(before, after)) repo.world.violation(`The App force-pushed ${ref}`);
  }
  repo.followBranches(token.login);
  return answer;
}

async function backend(repo: RepositoryState, path: string, incoming: Incoming, rules: object): Promise<Answer> {
  const { method, url, headers, body } = incoming;
  const env = {
    ...GIT_ENV,
    ...rules,
    GIT_PROJECT_ROOT: repo.git.dir,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: headers["git-protocol"]?.toString(),
    PATH_INFO: path,
    REQUEST_METHOD: method,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: headers["content-type"],
    CONTENT_LENGTH: String(body.length),
    HTTP_CONTENT_ENCODING: headers["content-encoding"],
  };
  const child = spawn("git", ["http-backend"], { env, cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => {}).end(body);
  const output = await buffer(child.stdout);
  const split = output.indexOf("\r\n\r\n");
  const { Status = "200", ...rest } = Object.fromEntries(
    output
      .toString("latin1", 0, split)
      .split("\r\n")
      .map((line) => line.split(": ")),
  );
  return { status: Number.parseInt(Status, 10), headers: rest, raw: output.subarray(split + 4) };
}
