import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { runPage } from "../../src/report/html/run-page.ts";
import { fold, table } from "../../src/report/markdown/elements.ts";
import { code, codeBlock, inline, phrase } from "../../src/report/markdown/escape.ts";
import { prose } from "../../src/report/markdown/prose.ts";
import { pullRequestBody, pullRequestTitle } from "../../src/report/markdown/pull-request.ts";
import { terminalSummary } from "../../src/report/terminal.ts";
import { githubView, record, successfulRun } from "../support/records.ts";
import { everyBody, hazards, reads, render, runFullOf, textOf, unbalancedTags } from "./rendered.ts";

const TROUBLE = [
  "@org/team",
  "</details>",
  "```\nfenced",
  "a|b",
  "fixes #12",
  "fixes acme/shop#12",
  "fixes GH-12",
  "fixes https://github.com/acme/shop/issues/12",
  "![x](https://elsewhere.example/x.png)",
  '<img src="https://elsewhere.example/x.png">',
  "<!-- orchestrate:status -->",
  "\n/orchestrate resume\n",
  "```\n/orchestrate cancel\n</pre></code>\n```",
  "`@org/team fixes #12`",
  "```mermaid\ngraph LR\n```",
  "[x]: https://elsewhere.example\n[x]",
];

const PIECES = [
  ..."`*_~[]()<>&|\\#@!$:=+-\"' \t\n\r1aé😀",
  "\n\n",
  "    ",
  "```",
  "- ",
  "1. ",
  "> ",
  "**",
  "www.",
  "&amp;",
  "&#64;x",
];
const untrusted = fc.array(fc.constantFrom(...PIECES, ...TROUBLE), { maxLength: 14 }).map((parts) => parts.join(""));
const collapsed = (text: string) => text.replaceAll(/\s+/g, " ").trim();
const holds = (check: (text: string) => void, numRuns = 600) =>
  fc.assert(fc.property(untrusted, check), { seed: 7, numRuns });

describe("untrusted text stays text", () => {
  test("the checks of these tests notice each kind of trouble in text that is not escaped", () => {
    const caught = TROUBLE.filter((text) => hazards(fold("s", [text])).length > 0);
    expect(TROUBLE.filter((text) => !caught.includes(text))).toEqual(["a|b"]);
  });

  test("a line and a code span read exactly as they were written", () => {
    holds((text) => {
      for (const markdown of [inline(text), code(text)]) {
        expect(hazards(markdown)).toEqual([]);
        expect(collapsed(reads(markdown))).toBe(collapsed(text));
        expect(render(markdown).replaceAll(/<\/?(?:p|code)>/g, "")).not.toContain("<");
      }
    });
  });

  test("a code block keeps every character, so a patch still applies", () => {
    holds((text) => {
      const lines = `${text.replaceAll("\r", "")}.\n`;
      const markdown = codeBlock(lines, "diff");
      expect(hazards(markdown)).toEqual([]);
      expect(markdown).not.toContain("\u2060");
      expect(textOf(render(markdown).trimEnd())).toBe(lines);
    });
  });

  test("a table keeps its cells", () => {
    holds((text) => {
      const html = render(table(["a", "b", "c"], [[phrase(text), code(text), "last"]]));
      expect(html.match(/<td>/g)).toHaveLength(3);
      expect(html).toContain("<td>last</td>");
    });
  });

  test("prose and summaries cannot leave their fold", () => {
    holds((text) => {
      const markdown = `${fold(text, [prose(text), "inside"])}\n\noutside`;
      expect(hazards(markdown)).toEqual([]);
      expect(render(markdown)).toMatch(/<p>inside<\/p>\n<\/details>\n<p>outside<\/p>\n$/);
    }, 1500);
  });

  test.each(TROUBLE)("%j does nothing in any field of any body", (text) => {
    const bodies = Object.entries(everyBody(runFullOf(text)));
    expect(bodies.flatMap(([name, body]) => hazards(body).map((hazard) => `${name}: ${hazard}`))).toEqual([]);
  });

  test("nor do mixtures of them", () => {
    holds((text) => expect(Object.values(everyBody(runFullOf(text))).flatMap(hazards)).toEqual([]), 40);
  });

  test("a template pings nobody and closes nothing", () => {
    holds((text) => {
      const body = pullRequestBody({ ...successfulRun(), pullRequestTemplate: text }, githubView());
      expect(hazards(body).filter((hazard) => !hazard.startsWith("https://elsewhere"))).toEqual(["#7"]);
    }, 150);
  });

  test("a title pings nobody, closes nothing and fits", () => {
    holds((text) => {
      const run = record();
      run.task.title = text.repeat(9);
      const title = pullRequestTitle(run);
      expect(title).not.toMatch(/@\w|#\d|gh-\d|:\/\/|<!--|\n|^\/orchestrate|\p{Cs}/iu);
      expect(title.length).toBeGreaterThan(0);
      expect(title.length).toBeLessThanOrEqual(256);
    }, 200);
  });

  test("the run page has the same elements whatever the text holds", () => {
    const page = (text) => runPage(runFullOf(text), githubView(), { transcripts: new Map(), now: new Date(0) });
    const shape = (html) => html.replace(/<(style|script)>[\s\S]*?<\/\1>/g, "").match(/<\/?\w+|\s[\w-]+="/g);
    const hostile = `"'><script>alert(1)</script><img src=x onerror=alert(1)> [x](javascript:alert(1))`;
    expect(shape(page(hostile))).toEqual(shape(page("plain")));
    expect(textOf(page(hostile))).toContain(hostile);
    holds((text) => expect(unbalancedTags(page(text).split("<body>")[1].split("<script>")[0])).toEqual([]), 25);
  });

  test("no control sequence reaches a terminal", () => {
    const summary = terminalSummary(runFullOf("\u001b[2Jred\u001b]0;title\u0007\u009b\r\b\u202e"), githubView());
    expect(summary).toContain("red");
    expect(summary).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  });
});

describe("a model's prose", () => {
  test("keeps its lists, emphasis, code and tables", () => {
    const html = render(
      prose("# Cause\nSee **`a.ts`**:\n\n1. one\n   - deep\n2. two\n\n```ts\nx<y\n```\n\n| a |\n|--|\n| b |"),
    );
    expect(html).toContain("<p><strong>Cause</strong></p>");
    expect(html).toContain("<strong><code>a.ts</code></strong>");
    expect(html).toMatch(/<ol>[\s\S]*<ul>\n<li>deep<\/li>[\s\S]*two/);
    expect(html).toContain('<code class="language-ts">x&lt;y');
    expect(html).toContain("<td>b</td>");
  });

  test.each(["__init__.py and snake_case_name", "C:\\temp\\*.log", "Array<string> costs $5 or $6", "[x] done"])(
    "shows %j as it is",
    (text) => expect(reads(prose(text)).trim()).toBe(text),
  );
});
