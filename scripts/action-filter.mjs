// The action's first step. It ends a job whose event cannot be meant for Orchestrate, before anything is installed, and
// so uses Node's own modules only. It decides nothing else: when in doubt, it leaves the event to `orchestrate action`.
import { appendFileSync, readFileSync } from "node:fs";

const { GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH, GITHUB_API_URL, GITHUB_REPOSITORY, GITHUB_TOKEN } = process.env;

/** A part of the repository's API, or undefined if there is no such part. */
async function read(path) {
  const response = await fetch(`${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/${path}`, {
    headers: { authorization: `Bearer ${GITHUB_TOKEN}` },
    signal: AbortSignal.timeout(10_000),
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

async function settingsMention(word) {
  const files = await Promise.all(["yml", "yaml"].map((ending) => read(`contents/.github/orchestrate.${ending}`)));
  const text = files.map((file) => Buffer.from(file?.content ?? "", "base64").toString()).join("\n");
  // A word may be spelt with escapes or in another encoding.
  return text.toLowerCase().includes(word.trim().toLowerCase()) || /[\\\0\uFFFD]|''/.test(text);
}

async function hasThread({ number, head }) {
  return /^orchestrate[/-]/.test(head?.ref) || (await read(`git/ref/orchestrate/threads/${number}`)) !== undefined;
}

async function reviewHasCommand({ pull_request, review, comment }) {
  const inline = comment ? [comment] : await read(`pulls/${pull_request.number}/comments?per_page=100`);
  const own = inline.filter(({ pull_request_review_id: id }) => comment || id === review.id);
  return inline.length === 100 || [review, ...own].some((written) => /\/orchestrate/i.test(written?.body));
}

async function isRelevant(payload) {
  const { action, label, comment, sender } = payload;
  const subject = payload.pull_request ?? payload.issue;
  if (!subject) return ["workflow_dispatch", "schedule", "check_run", "status"].includes(name);
  if (["closed", "deleted", "transferred"].includes(action)) return name !== "issue_comment" && hasThread(subject);
  if (sender?.type === "Bot") return false;
  if (name === "issue_comment") return action === "created" && /\/orchestrate/i.test(comment.body);
  if (name.startsWith("pull_request_review")) return (await hasThread(subject)) || reviewHasCommand(payload);
  if (action === "unlabeled") return hasThread(subject);
  if (action === "synchronize") return (await hasThread(subject)) && settingsMention("on_push");
  if (action === "labeled") return /orchestrate/i.test(label.name) || settingsMention(label.name);
  return name !== "issues" && ["opened", "ready_for_review"].includes(action) && settingsMention("auto");
}

let relevant = true;
try {
  relevant = await isRelevant(JSON.parse(readFileSync(GITHUB_EVENT_PATH, "utf8")));
} catch (error) {
  console.log(`The event could not be judged here: ${error.message}`);
}
if (!relevant) console.log("The event asks nothing of Orchestrate.");
appendFileSync(process.env.GITHUB_OUTPUT, `relevant=${relevant}\n`);
