import { commentJson, issueJson, userJson } from "../payloads.ts";
import { found, invalid } from "../world.ts";
import { type Answer, type Call, created, filled, limited, paged, type Routes, rendered } from "./route.ts";

const issueOf = ({ repo, params }: Call) => repo.issue(Number(params.issue_number));
const byId = <T extends { id: number }>(all: T[], id: string | number) =>
  found(all.find((one) => one.id === Number(id)));

function react({ token, repo, world, body }: Call, on: number): Answer {
  const existing = repo.reactions.find((reaction) => reaction.on === on && reaction.content === body.content);
  const reaction = existing ?? { id: world.nextId(), on, content: body.content };
  if (!existing) repo.reactions.push(reaction);
  return { status: existing ? 200 : 201, json: { ...reaction, user: userJson(world, token.login) } };
}

export const issueRoutes: Routes = {
  "issues/get": ["issues:read", (call) => ({ json: rendered(call, issueJson(call.repo, issueOf(call))) })],
  "issues/list-for-repo": [
    "issues:read",
    (call) => {
      const { state = "open", creator } = call.query;
      const issues = call.repo.issues.filter(
        (i) => [i.state, "all"].includes(state) && (!creator || i.author === creator),
      );
      return paged(
        call,
        issues.reverse().map((issue) => issueJson(call.repo, issue)),
      );
    },
  ],
  "issues/create": [
    "issues:write",
    ({ token, repo, world, body }) => {
      const text = {
        title: limited(world, "title", filled(body.title)),
        body: limited(world, "body", body.body) ?? null,
      };
      return created(issueJson(repo, repo.addIssue({ ...text, author: token.login })));
    },
  ],
  "issues/list-sub-issues": [
    "issues:read",
    (call) => {
      const children = call.repo.issues.filter((issue) => issue.parent === issueOf(call).number);
      return paged(
        call,
        children.map((issue) => issueJson(call.repo, issue)),
      );
    },
  ],
  "issues/add-sub-issue": [
    "issues:write",
    (call) => {
      const [parent, child] = [issueOf(call), byId(call.repo.issues, call.body.sub_issue_id)];
      if (child.parent !== undefined) throw invalid("Sub issue may only have one parent");
      if (call.repo.pulls.includes(parent)) throw invalid("A pull request cannot have sub-issues");
      child.parent = parent.number;
      return created(issueJson(call.repo, parent));
    },
  ],
  "issues/list-comments": [
    "issues:read",
    (call) => {
      const { number } = issueOf(call);
      const comments = call.repo.comments.filter((comment) => comment.number === number);
      return paged(
        call,
        comments.map((comment) => rendered(call, commentJson(call.repo, comment))),
      );
    },
  ],
  "issues/get-comment": [
    "issues:read",
    ({ repo, params }) => ({ json: commentJson(repo, byId(repo.comments, params.comment_id)) }),
  ],
  "issues/create-comment": [
    "issues:write",
    (call) => {
      const body = limited(call.world, "body", filled(call.body.body));
      return created(commentJson(call.repo, call.repo.addComment(issueOf(call).number, call.token.login, body)));
    },
  ],
  "issues/update-comment": [
    "issues:write",
    ({ token, repo, world, params, body }) => {
      const comment = byId(repo.comments, params.comment_id);
      if (comment.author !== token.login) world.violation(`The App edited a comment by ${comment.author}`);
      repo.editComment(comment, token.login, limited(world, "body", filled(body.body)));
      return { json: commentJson(repo, comment) };
    },
  ],
  "reactions/create-for-issue": ["issues:write", (call) => react(call, issueOf(call).number)],
  "reactions/create-for-issue-comment": [
    "issues:write",
    (call) => react(call, byId(call.repo.comments, call.params.comment_id).id),
  ],
  "reactions/create-for-pull-request-review-comment": [
    "pull_requests:write",
    (call) => react(call, byId(call.repo.reviewComments, call.params.comment_id).id),
  ],
};
