import { describe, expect, test } from "@jest/globals";
import { pullRequestBody, pullRequestTitle } from "../../src/report/markdown/pull-request.ts";
import { feedbackReply, inlineComment, reviewBody } from "../../src/report/markdown/review.ts";
import { swarmComment } from "../../src/report/markdown/swarm.ts";
import { uiReviewComment } from "../../src/report/markdown/ui-review.ts";
import { commentPictures } from "../../src/report/pictures.ts";
import { finding, githubView, partialRun, record, sha, stage, successfulRun } from "../support/records.ts";
import { everyBody, reads, readsUnfolded, render, runFullOf } from "./rendered.ts";

const view = githubView();

describe("the pull request", () => {
  test("of a run that compared nothing with the base says so, keeps its verdict, and closes its issue", () => {
    const run = successfulRun();
    run.stages[5].criteria.pop();
    const body = pullRequestBody(run, view);
    expect(pullRequestTitle(run)).toBe("Add discount codes to the cart");
    expect(body).toMatch(/^### Success.*\n\n1 criterion passed, 1 not checked.*\n\nCustomers can enter a code/);
    expect(reads(body)).toContain("A valid code lowers the total\npassed\nbase: not run\nhead: passes");
    expect(reads(body)).toContain("An unknown code shows an error\nnot checked");
    expect(body).toContain("\nCloses #7\n");
    expect(pullRequestBody(run, githubView({ issueNumber: undefined }))).not.toContain("Closes");
  });

  test("lists changes to existing tests, and shows a withheld patch exactly", () => {
    const patch = "--- a/ci.yml\n+++ b/ci.yml\n@@ -1 +1 @@\n-uses: a/b@v1\n+uses: a/b@v2 # <new>\n";
    const testChanges = [{ file: "a.test.ts", change: "removes an assertion", reason: "The limit is gone." }];
    const text = reads(
      pullRequestBody({ ...successfulRun(), testChanges, withheld: [{ paths: ["ci.yml"], patch }] }, view),
    );
    expect(text).toMatch(
      /Look here first\s+Changed existing test a.test.ts: removes an assertion. Reason: The limit is gone./,
    );
    expect(text).toContain(patch);
  });

  test("follows the repository's template, and leaves its boxes for a person", () => {
    const pullRequestTemplate = [
      "\ufeff## Description\n<!-- Say what changed -->\nDescribe your change.\n\nFixes # (issue)",
      "## Type of change\n- [x] Bug fix\n* [ ] Feature",
      "How was this tested?\n---\nList the tests.\n- [ ] By hand",
      "## Checklist\n- [ ] I read the [guide](https://acme.example/guide)",
    ]
      .join("\n\n")
      .replaceAll("\n", "\r\n");
    const body = pullRequestBody({ ...successfulRun(), pullRequestTemplate }, view);
    expect(body.match(/^## .*/gm)).toEqual([
      "## Description",
      "## Type of change",
      "## How was this tested?",
      "## Checklist",
    ]);
    expect(body).toContain("## Description\n\nCustomers can enter a code");
    expect(body).toMatch(/tested\?\n\nOrchestrate ran `npm test`.*\n\n- \[ \] By hand/);
    expect(body).toMatch(/^### Success[\s\S]*`npm test` passed[\s\S]*## Description/);
    expect(body).not.toContain("[x]");
    expect(body).toContain("- [ ] Bug fix");
    expect(body).toContain("- [ ] I read the [guide](https://acme.example/guide)");
    expect(body).not.toMatch(/Say what changed|Describe your|Fixes/);
  });
});

describe("the UI review", () => {
  test("shows before and after, then each finding with its pictures and its fix, and folds earlier rounds", () => {
    const body = uiReviewComment(successfulRun(), view);
    const order = [
      "base-desktop",
      "second-marked-desktop",
      "F001",
      `commit/${sha(3)}`,
      "overflow.png",
      "overflow-fixed.png",
    ];
    expect(body).toMatch(new RegExp(order.join("[\\s\\S]*")));
    expect(body).toMatch(/<summary>First look, at 2222222: F001 open<\/summary>[\s\S]*first-marked-phone/);
    expect(readsUnfolded(body)).toContain("/cart form.discount at 320 to 438 px\nfixed in 3333333 · measured");
    expect(body.match(/<img /g)).toHaveLength(body.match(/<a href="([^"]+)"><img src="\1"/g).length);
  });

  test("shows the cropped pair where there is one, each view apart, and no pair that is identical", () => {
    const run = successfulRun();
    const { shots } = run.stages[3].screenshots[1];
    const same = { label: "desktop", width: 1280, before: "same-before", after: "same-after" };
    const crop = { before: "cut-before", after: "cut-after", width: 500 };
    shots.splice(0, 2, { ...same, route: "/" }, { ...shots[1], view: "code dialog", crop });
    const body = uiReviewComment(run, view);
    expect(body).toMatch(/Route `\/cart, code dialog`[\s\S]*cut-before[^\n]*width="500"[^\n]*cut-after/);
    expect(body).toContain("No visible change: `/`.");
    expect(body).toMatch(/<a href="[^"]*second-marked-desktop[^"]*"><img src="[^"]*cut-after/);
    expect(body).not.toMatch(/same-before|same-after/);
    expect(commentPictures(run)).not.toContain("same-before");
  });

  test("says when a picture could not be published", () => {
    expect(uiReviewComment(successfulRun(), githubView({ links: {} }))).toContain("Picture not published");
  });

  test("does not call a review clean that failed or is still going", () => {
    const run = successfulRun();
    for (const [status, words] of [
      ["failed", "failed"],
      ["running", "under way"],
      ["pending", "not finished"],
    ]) {
      run.stages[3].status = status;
      expect(uiReviewComment(run, view).split("\n")[0]).toBe(`### UI review: ${words}`);
    }
  });
});

test("every picture that a comment shows is among those to publish", () => {
  const asked = [];
  const run = runFullOf("text");
  everyBody(run, githubView({ links: { picture: (hash) => `https://github.test/${asked.push(hash)}` } }));
  expect(asked.length).toBeGreaterThan(8);
  expect(commentPictures(run)).toEqual(expect.arrayContaining(asked));
});

test("a skipped review has no comment", () => {
  const stages = [stage("ui", "ui-review", { status: "skipped" }), stage("swarm", "swarm", { status: "skipped" })];
  expect([uiReviewComment(record({ stages }), view), swarmComment(record({ stages }), view)]).toEqual([
    undefined,
    undefined,
  ]);
});

describe("the swarm's comment", () => {
  test("opens with a table, and folds each debate, dismissed ones too", () => {
    const body = swarmComment(successfulRun(), view);
    expect(readsUnfolded(body)).toMatch(
      /F002\n.*\nsrc\/cart.ts:12\nmajor\nproved\nfixed in 5555555[\s\S]*consensus_method: agreement/,
    );
    expect(readsUnfolded(body)).not.toContain("Ruling");
    const proved = [
      "Charge",
      "Nothing bounds",
      "Defence",
      "Ruling",
      "passes after the fix",
      "Received: -5",
      "1 passed",
      "5555555",
    ];
    expect(reads(body)).toMatch(new RegExp(proved.join("[\\s\\S]*")));
    expect(reads(body)).toMatch(/F003 \(dismissed\)[\s\S]*It is a bound parameter.\nsrc\/codes.ts:8/);
  });

  test("keeps in view what was not read or agreed, and ends with the failed fixes", () => {
    const run = partialRun();
    const { swarm, findings } = run.stages[6];
    Object.assign(swarm, { unreadFiles: ["src/tax.ts"], consensusMethod: "conservative_fallback", debateRounds: 3 });
    Object.assign(swarm.scopes[1], { status: "scanner_skipped", reason: "No answer in 120 s." });
    findings[0].attempts.push({ round: 4, agent: "fixer", outcome: "failed", note: "It broke the suite." });
    const text = readsUnfolded(swarmComment(run, view));
    expect(text).toContain("scanner-2 (security): scanner_skipped No answer in 120 s.");
    expect(text).toContain("Nobody read: src/tax.ts");
    expect(text).toContain("consensus_method: conservative_fallback");
    expect(text.trim()).toMatch(/Failed fixes\s+F002 fix_status: failed It broke the suite.$/);
  });
});

describe("a review", () => {
  const suggested = (after, suggest = true) => inlineComment(finding({ before: "  old();", after }), view, { suggest });

  test("suggests a small fix exactly, with a fence that the code cannot close", () => {
    expect(suggested("\t@Input() a = 1;\n")).toContain("```suggestion\n\t@Input() a = 1;\n```");
    expect(suggested("```js\nx\n```")).toContain("````suggestion\n```js\nx\n```\n````");
    expect(suggested("")).toContain("```suggestion\n```");
  });

  test("shows a diff instead when the fix is large, off its lines, or cannot be given unaltered", () => {
    const bodies = [
      suggested("x\n".repeat(40)),
      suggested("x", false),
      suggested("/orchestrate cancel"),
      suggested("a\u202eb"),
    ];
    for (const body of bodies) {
      expect(render(body)).not.toContain("suggestion");
      expect(reads(body)).toContain("-  old();\n+");
    }
  });

  test("has the findings without an anchor in its body", () => {
    const text = reads(
      reviewBody(partialRun(), view, { inline: [finding({ id: "F008" })], unanchored: [finding({ id: "F009" })] }),
    );
    expect(text).toMatch(/^2 findings at 4444444.[\s\S]*F009 .*src\/cart.ts:12[\s\S]*Clamp the total/);
    expect(text).not.toContain("F008");
  });

  test("a reply says whether a commit backs it", () => {
    expect(reads(feedbackReply({ id: "1", text: "Renamed.", commit: sha(2) }, view))).toBe(
      "Renamed.\nChanged in 2222222.\n",
    );
    expect(feedbackReply({ id: "1", text: "Renamed." }, view)).toContain("No commit was made");
  });
});
