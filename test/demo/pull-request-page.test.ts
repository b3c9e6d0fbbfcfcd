import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { writePullRequestPage } from "../../demo/pull-request-page.ts";
import { tempDir } from "../support/folders.ts";
import { publishing } from "../support/github/publishing.ts";
import { type GitHubStandIn, startGitHub } from "../support/github/stand-in.ts";
import { successfulRun } from "../support/records.ts";

let hub: GitHubStandIn;
let outDir: string;
let repositories = 0;

const repository = (files = {}) =>
  hub.createRepository({ name: `shop-${++repositories}`, files: { "README.md": "Shop\n", ...files } });
const pageOf = async (repo, pullNumber?) =>
  readFileSync(await writePullRequestPage({ hub, repo, pullNumber, outDir, banner: "Not <real>" }), "utf8");
const all = (page, pattern) => [...page.matchAll(pattern)].map((match) => match[1]);
const issuePage = async (body) => {
  const repo = repository();
  await repo.openIssue({ body });
  return pageOf(repo);
};

beforeAll(async () => {
  hub = await startGitHub();
  outDir = tempDir();
});
afterAll(async () => {
  await hub.close();
});

test("a published run is shown whole, and needs nothing from the stand-in afterwards", async () => {
  const at = await publishing(hub, { users: { lead: "write" } });
  const run = await at.push({ ...successfulRun(), reviewers: { configured: ["lead"], owners: [] } }, "Add codes");
  await at.publisher().flush(run);
  await at.close();
  const page = await pageOf(at.repo, 2);

  expect(page).toContain("Not &lt;real&gt;");
  expect(page).toContain(`<h1>${run.plan.title}`);
  expect(page).toMatch(/Review requested from<\/dt><dd><b>lead/);
  expect(page).toMatch(/ready for review[\s\S]*✓ success/);
  expect(page).toMatch(/id="files"[\s\S]*work\.txt[\s\S]*<tr class="add">.*Add codes/);
  expect(page).toContain('Closes <a href="#thread-1"');
  expect(page).not.toContain(hub.url);
  expect(page).not.toContain("status:run-1");
  expect(all(page, / id="([^"]+)"/g)).toEqual(expect.arrayContaining(all(page, /href="#([^"]+)"/g)));
  const pictures = all(page, /<img src="([^"]+)"/g).map((path) => readFileSync(join(outDir, path), "utf8"));
  expect(pictures).toContain("picture base-phone");
});

test("a link to a line shows it as it was at that commit, and a review shows its thread", async () => {
  const repo = repository({ "a b.txt": "one\nold\n" });
  const { number } = await repo.openPull({ branch: "work", files: { "a b.txt": "one\nnew\n" } });
  await repo.comment(number, `[here](${repo.url}/blob/${repo.head("main")}/a%20b.txt#L2)`);
  const { comments } = await repo.review(number, { comments: [{ path: "a b.txt", line: 2, body: "Why?" }] });
  await repo.reply(comments[0].id, "Because.");
  const page = await pageOf(repo, number);

  const [id] = all(page, /href="#([^"]+)"[^>]*>here/g);
  expect(page).toMatch(new RegExp(`id="${id}".*<tr class="marked"><td>2</td><td>old<`));
  expect(page).toMatch(/a b\.txt:2[\s\S]*class="del".*old.*class="add".*new.*\n?.*Why\?[\s\S]*Because\./);
  expect(page.match(/reviewed at/g)).toHaveLength(1);
});

test("without a pull request, the issue and its comments are shown", async () => {
  const repo = repository();
  await repo.openIssue({ title: "A <b> question" });
  await repo.comment(1, "An answer");
  const page = await pageOf(repo);
  expect(page).toMatch(/<h1>A &lt;b&gt; question[\s\S]*It has no pull request[\s\S]*An answer/);
  expect(page).not.toContain("Files changed");
});

test.each([
  ["a line break", "one\ntwo", /one<br \/>\ntwo/],
  ["a task list", "- [x] done\n- [ ] open", /aria-label="Done" \/> done[\s\S]*aria-label="Not done" \/> open/],
  ["an alert", "> [!WARNING]\n> Mind it", /class="alert warning">\s*<p><b class="alert-title">warning<\/b>Mind it/],
  ["a table", "| a |\n|--:|\n| 1 |", /<td style="text-align:right">1/],
  ["a fold", "<details>\n<summary>More</summary>\n\n*text*\n\n</details>", /<summary>More<\/summary>\s*<p><em>text/],
  ["a reference in code", "`#1` <code>#1</code>", /<code>#1<\/code> <code>#1<\/code>/],
  ["stages", '```mermaid\nflowchart LR\n  a["plan: passed"]:::passed\n```', /<svg[^>]*aria-label="plan: passed"/],
  ["another diagram, as its source", "```mermaid\npie\n```", /<pre><code>pie/],
])("the Markdown shows %s", async (_, body, expected) => {
  expect(await issuePage(body)).toMatch(expected);
});

test("HTML in a text keeps its words and loses its behaviour", async () => {
  const page = await issuePage('<script>run()</script><a href="javascript:run()" onclick="run()">words</a>');
  expect(page).toContain("words");
  expect(page).not.toContain("run()");
});
