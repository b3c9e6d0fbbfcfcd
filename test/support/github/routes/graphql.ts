import type { Answer, Call, Routes } from "./route.ts";

/** GraphQL reports a fault with status 200. */
const unknownNode = (id: string): Answer => ({
  json: {
    data: null,
    errors: [{ type: "NOT_FOUND", message: `Could not resolve to a node with the global id of '${id}'` }],
  },
});

function reviewThreads({ world, body }: Call): Answer {
  const { owner, repo, number, after } = body.variables;
  const first = world.repository(owner, repo).reviewComments.filter((c) => c.number === number && !c.inReplyTo);
  const start = Number(after ?? 0);
  const nodes = first.slice(start, start + 100).map(({ id, resolvedBy }) => ({
    id: `PRRT_${id}`,
    isResolved: resolvedBy !== undefined,
    resolvedBy: resolvedBy ? { login: resolvedBy } : null,
    comments: { nodes: [{ fullDatabaseId: String(id) }] },
  }));
  const pageInfo = { hasNextPage: start + 100 < first.length, endCursor: String(start + 100) };
  return { json: { data: { repository: { pullRequest: { reviewThreads: { nodes, pageInfo } } } } } };
}

function markReady({ token, world, body }: Call): Answer {
  for (const repo of world.repositories) {
    const pull = repo.pulls.find(({ id }) => `PR_${id}` === body.variables.id);
    if (!pull) continue;
    if (pull.author !== token.login) world.violation(`The App marked a pull request by ${pull.author} ready`);
    if (pull.draft) repo.announce(Object.assign(pull, { draft: false }), "ready_for_review", token.login);
    return { json: { data: { markPullRequestReadyForReview: { clientMutationId: null } } } };
  }
  return unknownNode(body.variables.id);
}

function resolveThread({ token, world, body }: Call): Answer {
  const comments = world.repositories.flatMap((repo) => repo.reviewComments);
  const thread = comments.find(({ id }) => `PRRT_${id}` === body.variables.id);
  if (!thread) return unknownNode(body.variables.id);
  if (thread.author !== token.login) world.violation(`The App resolved a thread by ${thread.author}`);
  thread.resolvedBy ??= token.login;
  return { json: { data: { resolveReviewThread: { clientMutationId: null } } } };
}

/** By the field that a document names. The documents are recognised, not parsed. */
export const graphqlRoutes: Routes = {
  "graphql/viewer": [
    "metadata:read",
    ({ token: { login }, world }) => ({ json: { data: { viewer: { login, databaseId: world.userId(login) } } } }),
  ],
  "graphql/reviewThreads": ["pull_requests:read", reviewThreads],
  "graphql/markPullRequestReadyForReview": ["pull_requests:write contents:write", markReady],
  "graphql/resolveReviewThread": ["pull_requests:write contents:write", resolveThread],
};
