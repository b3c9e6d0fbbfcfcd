import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, expect, test } from "@jest/globals";
import { servePages, soundPage } from "../../bench/inspector/site.ts";
import { tempDir } from "../support/folders.ts";
import { orchestrate } from "./command-line.ts";

const folder = tempDir();
const site = await servePages({
  "/": soundPage(""),
  "/wide": soundPage('<div id="offer" class="box">&lt;script&gt;alert(1)&lt;/script&gt;</div>', "#offer{width:600px}"),
  "/down": (request) => request.socket.destroy(),
});
const inspect = (...args: string[]) => orchestrate(["inspect", ...args], folder, { TMPDIR: folder, HOME: folder });
afterAll(() => site.close());

test("prints the findings as one JSON document, writes the report and exits with 2", async () => {
  const { status, stdout } = await inspect(`${site.url}wide`, "--json");

  const { findings, report } = JSON.parse(stdout);
  expect(status).toBe(2);
  expect(findings).toEqual([
    {
      rule: "viewport-overflow",
      severity: "major",
      message: expect.stringContaining("296 px past the viewport"),
      selector: "#offer",
      widths: [320, 615],
      ranges: [[320, 615]],
    },
  ]);
  const page = await readFile(report, "utf8");
  expect(page).toContain('<img src="data:image/png;base64,');
  expect(page).toContain("&lt;script&gt;alert(1)");
  expect(page).not.toContain("<script>alert(1)");
});

test("a sound page, given without a scheme, exits with 0", async () => {
  const { status, stdout } = await inspect(new URL(site.url).host);

  expect([status, stdout]).toEqual([0, expect.stringMatching(/No findings\.\nReport {2}.*report\.html\n$/)]);
});

test.each([
  [`${site.url}down`, "cannot be reached: the server closed the connection"],
  ["file:///index.html", "is not a web address"],
])("an address that leads to no page gives one line and exits with 1 (%#)", async (url, cause) => {
  const { status, stdout, stderr } = await inspect(url);

  expect([status, stdout]).toEqual([1, ""]);
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(cause)]);
});

test("inspects an HTML file after a file of steps, and its headline leaves out the widths that are fine", async () => {
  const css =
    "@media (width <= 400px), (1000px <= width <= 1100px) { #note { width: 90px; overflow: hidden; white-space: nowrap } }";
  const body =
    '<link rel="stylesheet" href="../site.css"><button onclick="note.hidden = false">More</button><p id="note" hidden>Deliver before the weekend</p>';
  await mkdir(join(folder, "my pages"));
  await writeFile(join(folder, "site.css"), css);
  await writeFile(join(folder, "my pages/#1.html"), soundPage(body));
  await writeFile(join(folder, "steps.yml"), '\ufeff- click: text=More\r\n- expect: "#note"\r\n');

  const { status, stdout } = await inspect("my pages/#1.html", "--steps", "steps.yml");

  expect([status, stdout.split("\n")[0]]).toEqual([2, "major  clipped-text  #note  at 320 to 400 and 1000 to 1100 px"]);
});

test.each([
  ["- clik: text=More", 'bad.yml:1: "clik" is not a known key. Did you mean "click"?'],
  ["- click: #more", 'bad.yml:1: # starts a comment. Write click: "#more".'],
  ["# none yet", "bad.yml: The file has no steps."],
  ['- hover: h1\n- click: "]["', "Step 2 (click ][) failed."],
])("steps that are wrong give one line and exit with 1 (%#)", async (steps, cause) => {
  await writeFile(join(folder, "bad.yml"), steps);

  const { status, stderr } = await inspect(site.url, "--steps", "bad.yml");

  expect([status, stderr.trimEnd().split("\n")]).toEqual([1, [expect.stringContaining(cause)]]);
});
