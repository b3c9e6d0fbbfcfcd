import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { dispatch, orchestrate } from "../../src/app/app.ts";
import { GitHubApp } from "../../src/github/app.ts";
import { type GitHubStandIn, startGitHub } from "../support/github/stand-in.ts";

let hub: GitHubStandIn;
beforeAll(async () => {
  hub = await startGitHub();
});
afterAll(() => hub.close());

const place = { installationId: 1, repositoryId: 1, owner: "acme", repo: "shop" };
const source = { key: "k", receivedAt: "2026-01-01T00:00:00.000Z", place };
const person = {
  ...source,
  sender: { login: "ann", id: 1 },
  subject: { number: 1, isPull: true, title: "", body: "" },
};

test.each([
  [{ ...person, kind: "labeled", label: "orchestrate" }, ["issues.labeled", "pull_request.labeled"]],
  [{ ...person, kind: "unlabeled", label: "orchestrate" }, ["issues.unlabeled", "pull_request.unlabeled"]],
  [{ ...person, kind: "comment", commentId: 1, body: "/orchestrate" }, ["issue_comment.created"]],
  [
    { ...person, kind: "review", reviewId: 1 },
    ["pull_request_review.submitted", "pull_request_review_comment.created"],
  ],
  [{ ...person, kind: "ready" }, ["pull_request.opened", "pull_request.ready_for_review"]],
  [{ ...person, kind: "closed", how: "merged" }, ["pull_request.closed", "issues.deleted", "issues.transferred"]],
  [{ ...person, kind: "button", runId: "r", button: "rerun" }, ["check_run.rerequested", "check_run.requested_action"]],
  [{ ...source, kind: "checks", commit: "c", pullNumbers: [1] }, ["check_run.completed"]],
  [{ ...source, kind: "status", commit: "c", branches: ["main"] }, ["status"]],
  [{ kind: "removed", key: "k", installationId: 1 }, ["installation.suspend", "installation_repositories.removed"]],
])("%j reaches a handler, also as an earlier release stored it, and its error comes back", async (event, webhooks) => {
  const { probot } = new GitHubApp(hub.credentials);
  const reached = new Error("A handler asked for a service");
  const services = new Proxy(
    {},
    {
      get() {
        throw reached;
      },
    },
  );
  orchestrate(probot, services);
  for (const webhook of [undefined, ...webhooks]) {
    await expect(dispatch(probot, { ...event, webhook })).rejects.toBe(reached);
  }
});
