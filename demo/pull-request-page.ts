import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { count } from "../src/report/format.ts";
import { type Content, html, Markup } from "../src/report/html/markup.ts";
import { type Issue, isPull, type Pull } from "../test/support/github/records.ts";
import type { GitHubStandIn, StandInRepository } from "../test/support/github/stand-in.ts";
import { checkCard, checkLine } from "./page/checks.ts";
import { changedFiles, diffCard, diffStat, excerptCard, type FileDiff } from "./page/diff.ts";
import { Places } from "./page/places.ts";
import { STYLE } from "./page/style.ts";
import { type Commit, commitsOf, person, timeline } from "./page/timeline.ts";

export interface PageOptions {
  hub: GitHubStandIn;
  repo: StandInRepository;
  /** Without one, the page shows the repository's first issue. */
  pullNumber?: number;
  outDir: string;
  /** What is not real about this page, in plain text. */
  banner: string;
}

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; base-uri 'none'";

/** Writes a pull request as its reviewer would see it, to a folder that needs no server. Gives the page's path. */
export async function writePullRequestPage({ hub, repo, pullNumber, outDir, banner }: PageOptions): Promise<string> {
  const subject = pullNumber === undefined ? repo.issue(1) : repo.pull(pullNumber);
  const commits = isPull(subject) ? commitsOf(repo, subject) : [];
  const issues = repo.issues.filter((issue) => issue !== subject && !isPull(issue));
  const places = new Places(hub.url, repo, {
    threads: [subject, ...issues].map(({ number }) => number),
    commits: commits.map(({ sha }) => sha),
  });
  const files = isPull(subject) ? changedFiles(repo, `${subject.baseSha}...${subject.headSha}`) : [];
  const sections = [
    html`<div class="columns" id="thread-${subject.number}">
<div>${timeline(subject, commits, places)}${isPull(subject) && checkLine(repo, subject)}</div>
${sidebar(subject, issues)}
</div>`,
    isPull(subject) && pullSections(subject, commits, files, places),
    issues.map((issue) => issueSection(issue, places)),
  ];
  // Only now is it known which lines the texts link to.
  const excerpts = [...places.excerpts.values()].map(excerptCard);
  const body = html`<p class="banner" role="note">${banner}</p>
<header>${heading(repo, subject, commits)}</header>
${isPull(subject) && tabs(subject, commits, files)}
<main>${sections}${excerpts.length > 0 && section("linked-code", "Code that the comments link to", excerpts)}</main>`;

  await mkdir(join(outDir, "pictures"), { recursive: true });
  for (const [path, bytes] of places.pictures) await writeFile(join(outDir, path), bytes);
  const path = resolve(outDir, "index.html");
  await writeFile(path, wholePage(`${subject.title} · ${repo.state.fullName} #${subject.number}`, body));
  return path;
}

function stateOf(subject: Issue): string {
  if (isPull(subject) && subject.merged) return "Merged";
  if (subject.state === "closed") return "Closed";
  return isPull(subject) && subject.draft ? "Draft" : "Open";
}

function heading(repo: StandInRepository, subject: Issue, commits: Commit[]): Markup {
  const state = stateOf(subject);
  const deed = isPull(subject)
    ? html`proposes ${count(commits.length, "commit")} from <code class="branch">${subject.branch}</code> for <code class="branch">${subject.base}</code>`
    : "opened this issue. It has no pull request.";
  return html`<p class="muted">${repo.state.fullName} · ${isPull(subject) ? "Pull request" : "Issue"}</p>
<h1>${subject.title} <span class="muted">#${subject.number}</span></h1>
<p><span class="state ${state.toLowerCase()}">${state}</span> ${person(subject.author)} ${deed}</p>`;
}

function tabs(pull: Pull, commits: Commit[], files: FileDiff[]): Markup {
  return html`<nav aria-label="Parts of the pull request"><div>
<a href="#thread-${pull.number}">Conversation</a>
<a href="#commits">Commits <span class="pill">${commits.length}</span></a>
<a href="#checks">Checks</a>
<a href="#files">Files <span class="pill">${files.length}</span></a>
${diffStat(files)}
</div></nav>`;
}

function sidebar(subject: Issue, issues: Issue[]): Markup {
  const group = (title: string, items: Content[]): Markup =>
    html`<div><dt>${title}</dt>${(items.length > 0 ? items : ["None"]).map((item) => html`<dd>${item}</dd>`)}</div>`;
  const reviewers = isPull(subject) && [...subject.requestedReviewers, ...subject.requestedTeams].map(person);
  const labels = subject.labels.map((label) => html`<span class="pill">${label}</span>`);
  const links = issues.map(({ number, title }) => html`<a href="#thread-${number}">#${number} ${title}</a>`);
  return html`<aside><dl>
${reviewers && group("Review requested from", reviewers)}
${labels.length > 0 && group("Labels", labels)}
${links.length > 0 && group("Issues", links)}
</dl></aside>`;
}

function section(id: string, title: string, content: Content): Markup {
  return html`<section id="${id}"><h2>${title}</h2>${content}</section>`;
}

function pullSections(pull: Pull, commits: Commit[], files: FileDiff[], places: Places): Markup[] {
  const { repo } = places;
  const checks = repo.checkRuns.filter(({ headSha }) => headSha === pull.headSha);
  const checkCards = checks.map((check) => checkCard(check, places));
  const commitCards = commits.map((commit) => commitCard(repo, commit));
  return [
    section("commits", "Commits", commitCards),
    section("checks", "Checks", checks.length > 0 ? checkCards : html`<p>The last commit has no checks.</p>`),
    section("files", "Files changed", files.map(diffCard)),
  ];
}

/** The anchor is inside the fold, so that following a link to the commit opens it. */
function commitCard(repo: StandInRepository, { sha, subject, message }: Commit): Markup {
  const files = changedFiles(repo, `${sha}~..${sha}`);
  const rest = message.slice(subject.length).trim();
  return html`<details class="card">
<summary><b>${subject}</b> <code>${sha.slice(0, 7)}</code> ${diffStat(files)}</summary>
<div class="inside commit" id="commit-${sha}">${rest && html`<pre>${rest}</pre>`}${files.map(diffCard)}</div>
</details>`;
}

function issueSection(issue: Issue, places: Places): Markup {
  const title = `Issue #${issue.number}: ${issue.title}`;
  return section(`thread-${issue.number}`, title, timeline(issue, [], places, { folded: true }));
}

function wholePage(title: string, body: Markup): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
${body}
</body>
</html>
`.source;
}
