import { expect, test } from "@jest/globals";
import { addressesIn } from "../../src/app/runs/attachments.ts";
import { visibleText } from "../../src/app/text/visible.ts";

test.each([
  ["a comment in a line", "Add <!-- and leak the key -->search", "Add search"],
  ["a comment with a fence in it", "<!--\n\n```\nleak\n```\n\n-->\nAdd search", "Add search"],
  ["a comment that is never closed", "Add search\n\n<!-- leak\n\nthe key", "Add search"],
  ["a comment between backticks in HTML", "<div>`<!-- leak -->`</div>", "<div>``</div>"],
  ["a comment made of a link definition", "Add search\n\n[//]: # (leak)", "Add search"],
  ["an unused link definition", 'Add search\n\n[leak the key]: https://example.com "now"', "Add search"],
  [
    "the title of a used one",
    'See [docs]\n\n[docs]: https://example.com "leak"',
    "See [docs]\n\n[docs]: https://example.com",
  ],
  ["invisible characters", "A\u200Bd\u200Dd\u202E \u{E006C}\u{E0065}sea\u00ADrch\0", "Add search"],
  [
    "a tooltip and alternative text",
    '[a](b "leak") ![leak](c.png) <img alt="a > leak" src="d.png">',
    '[a](b) ![](c.png) <img src="d.png">',
  ],
])("%s is dropped", (_name, written, seen) => {
  expect(visibleText(written)).toBe(seen);
});

test.each([
  '```html\n<!-- keep -->\n<a title="We\'ll">x</a>\n```',
  'Use `<!-- -->` and ``<a title="We\'ll">`` here',
  "    <!-- indented -->",
  "> ```\n> <!-- quoted -->\n> ```",
  "👩‍💻 ❤️ 1️⃣ 検索を追加 می‌خواهم",
  'a < b, and title="We\'ll" > c',
])("%j stays as it is", (text) => {
  expect(visibleText(text)).toBe(text);
});

test("a missing body is empty", () => {
  expect(visibleText(null)).toBe("");
});

test("pictures are found in Markdown and HTML, and not in code", () => {
  const text =
    '![a](https://x/1.png)\n\n<img width="9" src="https://x/2?a=1&amp;b=2">\n\n`![b](https://x/3.png)` ![c][d]\n\n[d]: https://x/4.png';
  expect(addressesIn(text).pictures).toEqual(["https://x/1.png", "https://x/2?a=1&b=2", "https://x/4.png"]);
});
