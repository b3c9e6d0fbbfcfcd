// Cuts the operations that the GitHub stand-in serves out of GitHub's OpenAPI description, which is too large to
// depend on. Unpack `npm pack @octokit/openapi` somewhere, then: node scripts/write-github-schemas.mjs THAT/package
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const OPERATIONS = {
  actions: ["download-job-logs-for-workflow-run", "get-workflow-run"],
  apps: [
    "create-from-manifest",
    "create-installation-access-token",
    "get-authenticated",
    "get-repo-installation",
    "get-webhook-config-for-app",
    "list-installations",
    "list-webhook-deliveries",
    "redeliver-webhook-delivery",
  ],
  checks: ["create", "list-annotations", "list-for-ref", "update"],
  git: ["get-blob", "get-ref", "get-tree", "list-matching-refs"],
  issues: [
    "add-sub-issue",
    "create",
    "create-comment",
    "get",
    "get-comment",
    "list-comments",
    "list-for-repo",
    "list-sub-issues",
    "update-comment",
  ],
  pulls: [
    "create",
    "create-reply-for-review-comment",
    "create-review",
    "get",
    "list",
    "list-files",
    "list-review-comments",
    "list-reviews",
    "request-reviewers",
    "update",
  ],
  reactions: ["create-for-issue", "create-for-issue-comment", "create-for-pull-request-review-comment"],
  repos: [
    "get",
    "get-branch-rules",
    "get-collaborator-permission-level",
    "get-combined-status-for-ref",
    "get-content",
    "get-repo-ruleset",
  ],
  users: ["get-by-username"],
};
const PROSE = ["description", "example", "examples", "title", "discriminator"];

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("Name the folder of the unpacked @octokit/openapi package.");
  process.exit(1);
}
const read = (path) => readFileSync(join(folder, path), "utf8");
const description = JSON.parse(read("generated/api.github.com.json"));
const follow = (node) =>
  (node.$ref?.split("/").slice(1) ?? []).reduce((at, key) => at[key], node.$ref ? description : node);

/** The schema with its references filled in and its prose left out. Under `properties`, keys are names. */
function bare(node, keysAreNames = false) {
  if (Array.isArray(node)) return node.map((item) => bare(item));
  if (typeof node !== "object" || node === null) return node;
  // Ajv takes `nullable` only beside a `type`.
  if (node.nullable && !node.type) return { anyOf: [{ type: "null" }, bare({ ...node, nullable: undefined })] };
  const entries = Object.entries(follow(node)).filter(
    ([key]) => keysAreNames || !(PROSE.includes(key) || key.startsWith("x-")),
  );
  return Object.fromEntries(entries.map(([key, value]) => [key, bare(value, !keysAreNames && key === "properties")]));
}

const wanted = Object.entries(OPERATIONS).flatMap(([group, names]) => names.map((name) => `${group}/${name}`));
const operations = Object.entries(description.paths)
  .flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => ({ path, method, operation })))
  .filter(({ operation }) => wanted.includes(operation.operationId))
  .map(({ path, method, operation }) => ({
    id: operation.operationId,
    method: method.toUpperCase(),
    path,
    parameters: (operation.parameters ?? []).map(follow).map((parameter) => ({
      name: parameter.name,
      in: parameter.in,
      multiSegment: parameter["x-multi-segment"],
      schema: bare(parameter.schema),
    })),
    body: bare(operation.requestBody?.content["application/json"].schema),
  }));
const missing = wanted.filter((id) => !operations.some((operation) => operation.id === id));
if (missing.length > 0) throw new Error(`The description has no ${missing.join(", ")}`);

const credit = {
  source: "GitHub's REST API description, https://github.com/github/rest-api-description",
  package: `@octokit/openapi ${JSON.parse(read("package.json")).version}`,
  license: read("LICENSE"),
  writtenBy: "scripts/write-github-schemas.mjs",
};
const lines = operations.map((operation) => JSON.stringify(operation)).join(",\n");
const target = new URL("../test/support/github/operations.generated.json", import.meta.url);
writeFileSync(target, `{"credit":${JSON.stringify(credit)},\n"operations":[\n${lines}\n]}\n`);
