import markdownIt from "markdown-it";
import { checkRun } from "../../src/report/markdown/check-run.ts";
import { pullRequestBody } from "../../src/report/markdown/pull-request.ts";
import { feedbackReply, inlineComment, reviewBody } from "../../src/report/markdown/review.ts";
import { statusComment } from "../../src/report/markdown/status.ts";
import { swarmComment } from "../../src/report/markdown/swarm.ts";
import { uiReviewComment } from "../../src/report/markdown/ui-review.ts";
import { githubView, partialRun, provedRun } from "../support/records.ts";

const parser = markdownIt({ html: true, breaks: true });

export const render = (markdown: string): string => parser.render(markdown);

export function textOf(html: string): string {
  const text = html
    .replaceAll("<br>\n", "<br>")
    .replaceAll("<br>", "\n")
    .replaceAll(/<[^>]*>/g, "")
    .replaceAll(/&#?\w+;/g, (entity) => parser.utils.unescapeAll(entity));
  return text.replaceAll("\u2060", "").replaceAll("\u00a0", " ");
}

/** What a person reads, folds opened. */
export const reads = (markdown: string): string => textOf(render(markdown));

/** What a person reads without opening a fold. */
export function readsUnfolded(markdown: string): string {
  let html = render(markdown);
  while (html.includes("<details>")) html = html.replace(/<details>(?:(?!<details>)[\s\S])*?<\/details>/, "");
  return textOf(html);
}

export function unbalancedTags(html: string): string[] {
  const open = [];
  for (const [, closing, name] of html.matchAll(/<(\/?)([a-z]\w*)[^>]*>/g)) {
    if (["img", "br", "meta", "link", "input", "path", "circle"].includes(name)) continue;
    if (!closing) open.push(name);
    else if (open.pop() !== name) return [`/${name}`];
  }
  return open;
}

/** What GitHub, or Orchestrate reading its own comment, would act on. */
export function hazards(markdown: string): string[] {
  const html = render(markdown);
  const outsideCode = html.replaceAll(/<(pre|code)[ >][\s\S]*?<\/\1>/g, "<x>");
  const nodes = outsideCode.split(/<[^>]*>/).map((node) => parser.utils.unescapeAll(node));
  const known =
    /^\/?(?:p|h[1-4]|ul|ol|li|strong|em|code|pre|blockquote|table|thead|tbody|tr|th|td|br|a|img|sub|details|summary)$/;
  return [
    ...nodes.flatMap((node) => node.match(/@\w+|#\d+|gh-\d+|https?:\/\/\S*|www\.\S+/gi) ?? []),
    ...(markdown.match(/^\s*\/orchestrate|<!--|(?<!\w)@\w+|fixes:? (?:[\w/.-]*#|gh-|https:[\w/.-]*\/issues\/)\d+/gim) ??
      []),
    ...[...html.matchAll(/<(\/?[^\s>]+)/g)].map(([, name]) => name).filter((name) => !known.test(name)),
    ...[...html.matchAll(/<\w+ [^>]*?(?:href|src)="([^"]*)"/g)]
      .map(([, url]) => url)
      .filter((url) => !/^https:\/\/(?:github|orchestrate)\.test\//.test(url)),
    ...(html.match(/<code class="language-(?:mermaid|suggestion)/g) ?? []),
    ...unbalancedTags(html),
  ];
}

const FREE_TEXT = new Set(
  `title text summary problem evidence fix note argument ruling quote reason output outputBefore outputAfter command
  criterion criteria file files path paths content route selector label lens scanner scanners agent backend frontend
  subject message remedy log notes questions answer patch change target rule resolution activity generatedFiles
  unreadFiles original replacement installScript view missing pullRequestTemplate oldPath branch rescue`.split(/\s+/),
);

/** A run that has something in every section, with `text` wherever a person, a model or a page could have written. */
export function runFullOf(text: string) {
  const run = partialRun();
  const { plan, stages, change } = provedRun();
  const commit = run.git.head;
  const scripts = [{ file: "f", name: text, command: "c" }];
  const dependencies = change.dependencies.map((it) => ({ ...it, name: text }));
  Object.assign(run, { comparesWithBase: true, plan, change: { ...change, commit, scripts, dependencies } });
  run.stages[4].tests = {
    ...stages[4].tests,
    commit,
    tests: stages[4].tests.tests.map((it) => ({ ...it, name: text })),
  };
  run.stages[5].criteria = stages[5].criteria.map((it) => ({ ...it, commit }));
  const reason = { code: "x", message: "m", remedy: "r", log: "l" };
  Object.assign(run, {
    reason,
    answer: "a",
    notes: ["n"],
    questions: ["q"],
    withheld: [{ paths: ["p"], patch: "p" }],
    testChanges: [{ file: "f", change: "c", reason: "r" }],
    children: [{ id: "2", title: "t", url: "https://github.test/acme/shop/issues/8" }],
    replies: [{ id: "1", text: "t" }],
  });
  run.git.rescue = "r";
  run.task.images = [{ name: text, missing: "m" }];
  for (const stage of run.stages) stage.notes = ["n"];
  const isVerdict = (value) => ["proved", "dismissed"].includes(value);
  const fill = (value, key: string) => {
    if (Array.isArray(value)) return value.map((item) => fill(item, key));
    if (typeof value === "string") return FREE_TEXT.has(key) && !isVerdict(value) ? text : value;
    if (typeof value !== "object") return value;
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, fill(inner, name)]));
  };
  return fill(run, "");
}

export function everyBody(run, view = githubView({ issueNumber: undefined })): Record<string, string> {
  const findings = run.stages.flatMap((stage) => stage.findings);
  return {
    status: statusComment(run, view),
    history: statusComment(run, { ...view, links: { ...view.links, description: view.links.runPage } }),
    approval: statusComment({ ...run, status: "waiting", questions: [] }, view),
    questions: statusComment({ ...run, status: "waiting" }, view),
    description: pullRequestBody(run, view),
    ui: uiReviewComment(run, view),
    swarm: swarmComment(run, view),
    check: checkRun(run, view).summary,
    review: reviewBody(run, view, { inline: [], unanchored: findings }),
    inline: inlineComment(findings[1], view, { suggest: false }),
    reply: feedbackReply(run.replies[0], view),
  };
}
