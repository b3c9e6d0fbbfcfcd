import { expect, test } from "@jest/globals";
import { viewsThatFit } from "../../src/pipeline/stages/ui-review/gallery.ts";
import { showsOnPages } from "../../src/pipeline/stages/ui-review/routes.ts";
import { failedLookups } from "../../src/testbed/route-fault.ts";

test.each([
  ["a planned route", { routes: ["/"] }, [], "cart.js", true],
  ["planned frontend work", { routes: [], frontend: "A notice" }, [], "cart.js", true],
  ["a style sheet that the plan did not foresee", { routes: [] }, [], "src/app.css", true],
  ["a component's test", { routes: [] }, [], "src/Cart.test.tsx", false],
  ["a plan without pages, whatever the settings and folders suggest", { routes: [] }, ["/"], "public/app.js", false],
  ["no plan, and a page's script", undefined, [], "public/app.js", true],
  ["no plan, and routes in the settings", undefined, ["/cart"], "cart.js", true],
  ["no plan, and only the server's code", undefined, [], "cart.js", false],
])("whether there is something to see with %s", (_, plan, routes, path, expected) => {
  expect(showsOnPages({ record: { plan, files: [{ path }] }, config: { settings: { app: { routes } } } })).toBe(
    expected,
  );
});

test.each([
  "Error: getaddrinfo ENOTFOUND db.invalid.",
  'psql: error: could not translate host name "db.invalid" to address',
  "dial tcp: lookup db.invalid on [::1]:53: connection refused",
  "java.net.UnknownHostException: db.invalid: Temporary failure in name resolution",
])("the host is read from %s", (line) => {
  expect(failedLookups(`${line}\n${line}`)).toEqual([expect.stringMatching(/^db\.invalid could not be looked up/)]);
});

test("when the pictures do not fit in one message, each route's plain views go before any extra one", () => {
  const parts = [{ type: "text" }, { type: "image" }, { type: "image" }];
  const views = ["/", "/ dark", "/ before", "/cart", "/cart dark"].map((name) => ({
    name,
    parts,
    essential: !name.includes(" "),
  }));

  expect(viewsThatFit(views, 7).map(({ name }) => name)).toEqual(["/", "/ dark", "/cart"]);
});
