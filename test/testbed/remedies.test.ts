import { expect, test } from "@jest/globals";
import { Fault } from "../../src/core/fault.ts";
import { remedyFromLog, withBlockedCause } from "../../src/testbed/route-fault.ts";
import { tellingError } from "../../src/testbed/trial-route.ts";

test("a blocked host that the log names is given with its blocked subdomains, and no other", () => {
  const blocked = ["files.code.test", "code.test", "metrics.test"];
  expect(remedyFromLog("ssh: Could not resolve hostname code.test", blocked)).toContain(
    "could not reach files.code.test, code.test. ",
  );
  expect(remedyFromLog("1 test failed", blocked)).toBeUndefined();
});

test("a route is blamed on blocked hosts only when a request was refused, and never on a font", () => {
  const fault = new Fault("route-failed", "The route / gives 500.", "Read the log.");
  const blocked = ["api.shop.test", "fonts.googleapis.com"];
  expect(withBlockedCause(fault, "TypeError: fetch failed", blocked).remedy).toContain("blocked api.shop.test. ");
  expect(withBlockedCause(fault, "TypeError: x is undefined", blocked)).toBe(fault);
  expect(withBlockedCause(fault, "TypeError: fetch failed", blocked.slice(1))).toBe(fault);
});

test("a stuck page is explained by its failed data request, and not by an earlier stylesheet", () => {
  const style = "request: GET http://cdn.test/icons.min.css gave 403";
  const data = "request: GET https://api.shop.test/items failed";
  expect([tellingError([style, data]), tellingError([style])]).toEqual([data, style]);
});

test("a build that needs a font is told both of the font's hosts", () => {
  const remedy = remedyFromLog("Failed to fetch https://fonts.googleapis.com/css2", ["fonts.googleapis.com"]);
  expect(remedy).toContain("fonts.googleapis.com, fonts.gstatic.com.");
});
