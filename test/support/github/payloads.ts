// The stored records in the JSON that GitHub's API and webhooks use.
import {
  type CheckRun,
  type Comment,
  type Issue,
  isPull,
  type Pull,
  type Review,
  type ReviewComment,
} from "./records.ts";
import type { RepositoryState } from "./repository-state.ts";
import { APP, type World } from "./world.ts";

export function userJson(world: World, login: string | null) {
  if (login === null) return null;
  const type = login.endsWith("[bot]") ? "Bot" : "User";
  return { login, id: world.userId(login), type, html_url: `${world.url}/${login}` };
}

export function repositoryJson(repo: RepositoryState) {
  return {
    id: repo.id,
    name: repo.name,
    full_name: repo.fullName,
    owner: { ...userJson(repo.world, repo.owner), type: "Organization" },
    private: repo.private,
    archived: repo.archived,
    fork: false,
    default_branch: repo.defaultBranch,
    html_url: repo.url,
    clone_url: `${repo.url}.git`,
  };
}

export function labelJson(name: string) {
  return { name, color: "ededed" };
}

function writtenJson(repo: RepositoryState, written: Issue | Comment, page: string) {
  return {
    id: written.id,
    body: written.body,
    user: userJson(repo.world, written.author),
    // Members whose membership is private look like this too, so it says nothing about permission.
    author_association: "NONE",
    created_at: written.createdAt,
    updated_at: written.updatedAt,
    html_url: `${repo.url}/${isPull(repo.issue(written.number)) ? "pull" : "issues"}/${written.number}${page}`,
  };
}

export function issueJson(repo: RepositoryState, issue: Issue) {
  const json = writtenJson(repo, issue, "");
  const links = isPull(issue) && { html_url: json.html_url, merged_at: issue.merged ? issue.updatedAt : null };
  const { number, title, state } = issue;
  return { ...json, number, title, state, labels: issue.labels.map(labelJson), ...(links && { pull_request: links }) };
}

export function pullJson(repo: RepositoryState, pull: Pull) {
  const { pull_request: links, ...issue } = issueJson(repo, pull);
  const own = repositoryJson(repo);
  const { owner, deleted } = pull.fork ?? { owner: repo.owner };
  const fork = {
    ...own,
    id: pull.id,
    fork: true,
    full_name: `${owner}/${repo.name}`,
    owner: userJson(repo.world, owner),
  };
  return {
    ...issue,
    node_id: `PR_${pull.id}`,
    draft: pull.draft,
    merged: pull.merged,
    merged_at: links.merged_at,
    head: {
      label: `${owner}:${pull.branch}`,
      ref: pull.branch,
      sha: pull.headSha,
      repo: deleted ? null : pull.fork ? fork : own,
    },
    base: { label: `${repo.owner}:${pull.base}`, ref: pull.base, sha: pull.baseSha, repo: own },
    requested_reviewers: pull.requestedReviewers.map((login) => userJson(repo.world, login)),
    requested_teams: pull.requestedTeams.map((slug) => ({ slug, name: slug })),
  };
}

export function commentJson(repo: RepositoryState, comment: Comment) {
  return writtenJson(repo, comment, `#issuecomment-${comment.id}`);
}

/** The API spells a review's state in capitals, and a webhook does not. */
export function reviewJson(repo: RepositoryState, review: Review, inWebhook = false) {
  return {
    id: review.id,
    user: userJson(repo.world, review.author),
    body: inWebhook ? review.body || null : review.body,
    state: inWebhook ? review.state : review.state.toUpperCase(),
    commit_id: review.commit,
    submitted_at: review.createdAt,
    html_url: `${repo.url}/pull/${review.number}#pullrequestreview-${review.id}`,
  };
}

export function reviewCommentJson(repo: RepositoryState, comment: ReviewComment) {
  return {
    ...writtenJson(repo, comment, `#discussion_r${comment.id}`),
    pull_request_review_id: comment.reviewId,
    in_reply_to_id: comment.inReplyTo,
    path: comment.path,
    line: comment.line,
    original_line: comment.line,
    start_line: comment.startLine ?? null,
    side: "RIGHT",
    commit_id: comment.commit,
    diff_hunk: comment.diffHunk,
  };
}

export function checkRunJson(repo: RepositoryState, check: CheckRun) {
  const pulls = repo.pulls.filter((pull) => pull.state === "open" && !pull.fork && pull.headSha === check.headSha);
  return {
    id: check.id,
    name: check.name,
    head_sha: check.headSha,
    external_id: check.externalId,
    status: check.status,
    conclusion: check.conclusion,
    details_url: check.detailsUrl ?? null,
    html_url: `${repo.url}/runs/${check.id}`,
    app: { id: check.app === APP.slug ? APP.id : repo.world.userId(check.app), slug: check.app },
    output: { title: check.title, summary: check.summary, text: null, annotations_count: check.annotations.length },
    check_suite: { head_sha: check.headSha, head_branch: pulls[0]?.branch ?? null },
    pull_requests: pulls.map((pull) => ({
      number: pull.number,
      head: { ref: pull.branch, sha: pull.headSha },
      base: { ref: pull.base, sha: pull.baseSha },
    })),
  };
}
