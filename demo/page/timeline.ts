import { type Content, html, type Markup } from "../../src/report/html/markup.ts";
import type { Comment, Issue, Pull, Review, ReviewComment } from "../../test/support/github/records.ts";
import type { StandInRepository } from "../../test/support/github/stand-in.ts";
import { hunkUpTo } from "./diff.ts";
import { markdown } from "./markdown.ts";
import type { Places } from "./places.ts";

export interface Commit {
  sha: string;
  subject: string;
  message: string;
  createdAt: string;
}

const REVIEW_DEEDS: Readonly<Record<Review["state"], string>> = {
  commented: "reviewed",
  changes_requested: "requested changes",
  approved: "approved",
  pending: "began a review",
};

export function commitsOf(repo: StandInRepository, pull: Pull): Commit[] {
  return repo.commits(pull.headSha, pull.baseSha).map(({ sha = "", subject = "", message }) => {
    const createdAt = repo.state.git.text(["show", "--no-patch", "--format=%cI", sha]);
    return { sha, subject, message, createdAt };
  });
}

export function person(login: string | null): Markup {
  const name = (login ?? "ghost").replace(/\[bot\]$/, "");
  return html`<b>${name}</b>${login?.endsWith("[bot]") && html` <span class="pill">bot</span>`}`;
}

/** The description, then comments, reviews and commits in order of time. `folded` hides the comments until asked. */
export function timeline(issue: Issue, commits: Commit[], places: Places, { folded = false } = {}): Markup {
  const { repo } = places;
  const comment = (it: Comment): Markup => {
    const top = byline(it, it.edits > 0 ? "commented (edited)" : "commented");
    const body = html`<div id="issuecomment-${it.id}">${markdown(it.body, places)}</div>`;
    return folded ? html`<details class="card"><summary>${top}</summary>${body}</details>` : card(top, body);
  };
  const entries = [
    ...commits.map((it) => ({ at: it.createdAt, shown: commitLine(it) })),
    ...repo.comments(issue.number).map((it) => ({ at: it.createdAt, shown: comment(it) })),
    ...repo.reviews(issue.number).map((it) => ({ at: it.createdAt, shown: reviewCard(it, places) })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const description = card(byline(issue, "opened this"), markdown(issue.body || "*No description.*", places));
  return html`<div class="timeline">${description}${entries.map(({ shown }) => shown)}</div>`;
}

function byline({ author, createdAt }: { author: string | null; createdAt: string }, deed: string): Markup {
  const time = new Date(createdAt).toLocaleTimeString("en-GB");
  return html`${person(author)} <span class="muted">${deed} at <time datetime="${createdAt}">${time}</time></span>`;
}

function card(top: Markup, body: Content): Markup {
  return html`<article class="card"><div class="bar">${top}</div>${body}</article>`;
}

function commitLine({ sha, subject }: Commit): Markup {
  return html`<p class="pushed"><a href="#commit-${sha}">${subject}</a> <code>${sha.slice(0, 7)}</code></p>`;
}

/** A review that only wraps a reply has nothing of its own to show. */
function reviewCard(review: Review, places: Places): Content {
  const comments = places.repo.reviewComments(review.number);
  const threads = comments.filter(({ reviewId, inReplyTo }) => reviewId === review.id && inReplyTo === undefined);
  if (!review.body && threads.length === 0 && review.state === "commented") return undefined;
  const shown = threads.map((first) =>
    thread(
      first,
      comments.filter(({ inReplyTo }) => inReplyTo === first.id),
      places,
    ),
  );
  const body = html`<div id="pullrequestreview-${review.id}">${markdown(review.body, places)}</div>`;
  return card(byline(review, REVIEW_DEEDS[review.state]), [
    body,
    shown.length > 0 && html`<div class="inside">${shown}</div>`,
  ]);
}

function thread(first: ReviewComment, replies: ReviewComment[], places: Places): Markup {
  const { path, line, startLine = line, diffHunk, resolvedBy } = first;
  const said = [first, ...replies].map(
    (it) =>
      html`<div class="reply" id="discussion_r${it.id}"><p>${byline(it, "commented")}</p>${markdown(it.body, places)}</div>`,
  );
  return html`<details class="card"${!resolvedBy && html` open`}>
<summary><code>${path}:${line}</code> ${resolvedBy && html`<span class="muted">resolved by ${person(resolvedBy)}</span>`}</summary>
${hunkUpTo(diffHunk, path, startLine, line)}${said}
</details>`;
}
