import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { openBrowser } from "../../src/browser/open.ts";
import { call, together } from "../support/model/index.ts";
import { agentWith, closeLater, done, never, serve } from "./harness.ts";

const PAGE = `<!doctype html><title>Shelves</title><h1>Shelves</h1><p id="state">Loading</p>
<label>Name <input></label><label>Wood <select><option>Oak<option>Ash</select></label><button>Add</button><ul></ul>
<script>
  const [input, select, button, list] = ["input", "select", "button", "ul"].map((tag) => document.querySelector(tag));
  button.onclick = () => list.append(Object.assign(document.createElement("li"), { textContent: input.value + " in " + select.value }));
  fetch("/api").then((response) => response.json()).then(() => "Ready", () => (console.error("No API"), "Offline"))
    .then((text) => (state.textContent = text));
</script>`;

test("an agent uses a real page through every browser tool", async () => {
  const app = await serve(({ url }, response) =>
    response.setHeader("content-type", "text/html").end(url === "/" ? PAGE : "{}"),
  );
  const browser = await openBrowser({ hostEnv: process.env });
  closeLater(() => browser.close());
  const driver = await browser.drive(app.url, never);
  const turn = together(
    call("browser_open", { path: "/", intercept: { match: "/api", mode: "fail" } }),
    call("browser_expect", { that: "visible", target: "text=Offline" }),
    call("browser_type", { target: "input", text: "Books" }),
    call("browser_select", { target: "select", option: "Ash" }),
    call("browser_click", { target: 'role=button[name="Add"]' }),
    call("browser_hover", { target: "h1" }),
    call("browser_press", { key: "Enter", target: "button" }),
    call("browser_expect", { that: "count", target: "li", value: "2" }),
    call("browser_resize", { width: 400, height: 300 }),
    call("browser_screenshot"),
    call("browser_console"),
    call("browser_snapshot"),
    call("browser_inspect"),
    call("browser_click", { target: "][" }),
    call("browser_click", { target: "button" }),
  );
  const { run, last } = await agentWith([turn, done]);
  await run({ profile: { tools: ["browser"] }, driver: async () => driver });

  const { results, tools, body } = last();
  const of = (name) => results.find((result) => result.name === `browser_${name}`);
  expect(new Set(tools)).toEqual(new Set([...results.map(({ name }) => name), "submit"]));
  expect(results.filter(({ isError }) => isError)).toEqual(results.slice(-2));
  expect(results.at(-1).text).toContain("Not run: an earlier step");
  expect(of("inspect").text).toContain("a11y/html-has-lang");
  expect(of("open").text).toContain('heading "Shelves"');
  expect(of("click").text).toContain("Books in Ash");
  expect(of("hover").text).toContain("unchanged");
  expect(of("expect").text).not.toContain("heading");
  expect(of("console").text).toContain("No API");
  expect(of("snapshot").text).toContain("Books in Ash");
  expect(await sharp(of("screenshot").images[0]).metadata()).toMatchObject({ width: 400, height: 300 });
  expect(JSON.stringify(body.tools).length).toBeLessThan(4000);
});
