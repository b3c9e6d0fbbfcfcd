import { posix } from "node:path";
import { repositoryJson, userJson } from "../payloads.ts";
import { found, Refusal } from "../world.ts";
import { type Answer, type Call, paged, type Routes } from "./route.ts";

const PERMISSION_OF_ROLE = { admin: "admin", maintain: "write", write: "write", triage: "read", read: "read" };
const INLINE_BYTES = 1024 * 1024;

const base64 = (bytes: Buffer) => bytes.toString("base64").replace(/.{60}/g, "$&\n");

function getContent({ repo, params, query }: Call): Answer {
  const ref = query.ref ?? repo.defaultBranch;
  // As on GitHub, a symlink inside the repository gives its target.
  const object = repo.git.bytes(["cat-file", "--batch", "--follow-symlinks"], Buffer.from(`${ref}:${params.path}\n`));
  const [, sha, type] = found(/^([0-9a-f]{40}) (blob|tree) /.exec(object.toString("latin1", 0, 60)) ?? undefined);
  if (type === "tree") {
    const kind = (entry) => (entry.type === "tree" ? "dir" : entry.mode === "120000" ? "symlink" : "file");
    const entries = repo.git.entries(sha);
    return {
      json: entries.map((entry) => ({
        name: entry.path,
        path: posix.join(params.path, entry.path),
        type: kind(entry),
      })),
    };
  }
  const bytes = object.subarray(object.indexOf("\n") + 1, -1);
  const content =
    bytes.length > INLINE_BYTES ? { encoding: "none", content: "" } : { encoding: "base64", content: base64(bytes) };
  return { json: { type: "file", path: params.path, sha, size: bytes.length, ...content } };
}

/** The rules that the update hook enforces, as rulesets. Their ids count from 1. */
const rulesetsOf = ({ repo }: Call) => [
  ...repo.protectedBranches.map((glob) => ({ name: `Protect ${glob}`, glob, types: ["creation", "pull_request"] })),
  ...(repo.allowedSigners ? [{ name: "Signed", glob: "*", types: ["required_signatures"] }] : []),
];

export const contentRoutes: Routes = {
  "repos/get-branch-rules": [
    "metadata:read",
    (call) => {
      const rules = rulesetsOf(call).flatMap(({ glob, types }, index) => {
        const applies = new RegExp(`^${glob.replaceAll("*", ".*")}$`).test(call.params.branch);
        return applies ? types.map((type) => ({ type, ruleset_id: index + 1 })) : [];
      });
      return paged(call, rules);
    },
  ],
  "repos/get-repo-ruleset": [
    "metadata:read",
    (call) => {
      const id = Number(call.params.ruleset_id);
      const { name } = found(rulesetsOf(call)[id - 1]);
      return { json: { id, name, current_user_can_bypass: call.repo.bypassesRules ? "always" : "never" } };
    },
  ],
  "repos/get": ["metadata:read", ({ repo }) => ({ json: repositoryJson(repo) })],
  "repos/get-collaborator-permission-level": [
    "metadata:read",
    ({ repo, world, params }) => {
      if (params.username === "ghost") throw new Refusal(404, "ghost is not a user");
      const role = repo.roleOf(params.username) ?? (repo.private ? "" : "read");
      return {
        json: {
          permission: PERMISSION_OF_ROLE[role] ?? "none",
          role_name: role,
          user: userJson(world, params.username),
        },
      };
    },
  ],
  "repos/get-content": ["contents:read", getContent],
  "git/get-ref": [
    "contents:read",
    ({ repo, params }) => {
      const refs = repo.git.refs();
      if (Object.keys(refs).length === 0) throw new Refusal(409, "Git Repository is empty.");
      const ref = `refs/${params.ref}`;
      return { json: { ref, object: { type: "commit", sha: found(refs[ref]) } } };
    },
  ],
  "git/list-matching-refs": [
    "contents:read",
    ({ repo, params }) => {
      const matching = Object.entries(repo.git.refs()).filter(([ref]) => ref.startsWith(`refs/${params.ref}`));
      return { json: matching.map(([ref, sha]) => ({ ref, object: { type: "commit", sha } })) };
    },
  ],
  "git/get-tree": [
    "contents:read",
    ({ repo, params, query }) => {
      const tree = found(repo.git.entries(params.tree_sha, query.recursive === undefined ? [] : ["-r", "-t"]));
      return { json: { sha: params.tree_sha, truncated: false, tree } };
    },
  ],
  "git/get-blob": [
    "contents:read",
    ({ repo, params }) => {
      const bytes = found(repo.git.ask(["cat-file", "blob", params.file_sha]));
      return { json: { sha: params.file_sha, encoding: "base64", content: base64(bytes) } };
    },
  ],
};
