import { readFile } from "node:fs/promises";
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
