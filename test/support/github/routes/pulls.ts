import { pullJson, reviewCommentJson, reviewJson } from "../payloads.ts";
import { allows } from "../tokens.ts";
import { invalid, Refusal, WORKFLOW_LOGIN } from "../world.ts";
import { type Answer, type Call, created, filled, limited, paged, type Routes, rendered } from "./route.ts";

const STATES = { COMMENT: "commented", APPROVE: "approved", REQUEST_CHANGES: "changes_requested" };

const pullOf = ({ repo, params }: Call) => repo.pull(Number(params.pull_number));

function list(call: Call): Answer {
  const { state = "open", head } = call.query;
  const all = call.repo.pulls.reverse().map((pull) => pullJson(call.repo, pull));
  // GitHub ignores a `head` that lacks its owner, and a list does not say `merged`.
  const wanted = all.filter(
    (pull) => [pull.state, "all"].includes(state) && (!head?.includes(":") || pull.head.label === head),
  );
  return paged(
    call,
    wanted.map((pull) => ({ ...pull, merged: undefined })),
  );
}

function create({ token, repo, world, body }: Call): Answer {
  if (token.login === WORKFLOW_LOGIN && !repo.workflowsMayOpenPulls) {
    throw new Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.");
  }
  const branch = body.head.replace(`${repo.owner}:`, "");
  const headSha = repo.git.commitOf(`refs/heads/${branch}`);
  if (!headSha) throw new Refusal(422, "Validation Failed", [{ field: "head", code: "invalid" }]);
  const text = {
    title: limited(world, "title", filled(body.title ?? "")),
    body: limited(world, "body", body.body) ?? null,
  };
  const pull = repo.addPull({
    ...text,
    author: token.login,
    branch,
    base: body.base,
    draft: body.draft === true,
    headSha,
  });
  return created(pullJson(repo, pull));
}

function update(call: Call): Answer {
  const { token } = call;
  const pull = pullOf(call);
  if (pull.author !== token.login) call.world.violation(`The App edited a pull request by ${pull.author}`);
  pull.title = limited(call.world, "title", call.body.title) ?? pull.title;
  pull.body = limited(call.world, "body", call.body.body) ?? pull.body;
  pull.state = call.body.state ?? pull.state;
  call.repo.announce(pull, "edited", token.login);
  return { json: pullJson(call.repo, pull) };
}

function requestReviewers(call: Call): Answer {
  const { repo, token } = call;
  const pull = pullOf(call);
  const { reviewers = [], team_reviewers: teams = [] } = call.body;
  if (reviewers.includes(pull.author)) throw new Refusal(422, "Review cannot be requested from pull request author.");
  if (teams.length > 0 && !allows(token.permissions, "members:read")) throw invalid("Could not resolve to a node");
  if (reviewers.some((login) => !repo.roleOf(login)) || teams.some((slug) => !repo.teams.includes(slug))) {
    throw new Refusal(422, "Reviews may only be requested from collaborators.");
  }
  pull.requestedReviewers = [...new Set([...pull.requestedReviewers, ...reviewers])];
  pull.requestedTeams = [...new Set([...pull.requestedTeams, ...teams])];
  repo.announce(pull, "review_requested", token.login);
  return created(pullJson(repo, pull));
}

function createReview(call: Call): Answer {
  const { token, repo, world, body } = call;
  const { number, headSha } = pullOf(call);
  const commit = body.commit_id ?? headSha;
  if (!repo.git.isAncestor(commit, headSha)) throw invalid("The commit is not part of the pull request");
  if (body.event === undefined) world.violation("A review without an event stays pending, where nobody sees it");
  const anchors = (body.comments ?? []).map((comment) => ({
    path: comment.path,
    line: comment.line,
    startLine: comment.start_line,
    body: limited(world, "body", filled(comment.body)),
  }));
  const text = limited(world, "body", filled(body.body ?? ""));
  const review = { number, author: token.login, body: text, state: STATES[body.event] ?? "pending", commit };
  return { json: reviewJson(repo, repo.addReview(review, anchors)) };
}

export const pullRoutes: Routes = {
  "pulls/get": ["pull_requests:read", (call) => ({ json: pullJson(call.repo, pullOf(call)) })],
  "pulls/list": ["pull_requests:read", list],
  "pulls/create": ["pull_requests:write", create],
  "pulls/update": ["pull_requests:write", update],
  "pulls/request-reviewers": ["pull_requests:write", requestReviewers],
  "pulls/create-review": ["pull_requests:write", createReview],
  "pulls/list-files": [
    "pull_requests:read",
    (call) => paged(call, call.repo.git.patches(pullOf(call).baseSha, pullOf(call).headSha)),
  ],
  "pulls/list-reviews": [
    "pull_requests:read",
    (call) => {
      const { number } = pullOf(call);
      return paged(
        call,
        call.repo.reviews.filter((r) => r.number === number).map((r) => rendered(call, reviewJson(call.repo, r))),
      );
    },
  ],
  "pulls/list-review-comments": [
    "pull_requests:read",
    (call) => {
      const { number } = pullOf(call);
      const comments = call.repo.reviewComments.filter((comment) => comment.number === number);
      return paged(
        call,
        comments.map((comment) => rendered(call, reviewCommentJson(call.repo, comment))),
      );
    },
  ],
  "pulls/create-reply-for-review-comment": [
    "pull_requests:write",
    ({ token, repo, world, params, body }) => {
      const reply = repo.addReply(Number(params.comment_id), token.login, limited(world, "body", filled(body.body)));
      return created(reviewCommentJson(repo, reply));
    },
  ],
};
