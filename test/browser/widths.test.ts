import { expect, test } from "@jest/globals";
import { breakpointSides } from "../../src/browser/inspector/widths.ts";

test.each([
  ["(min-width: 768px)", [767, 768]],
  ["(max-width: 768px)", [768, 769]],
  ["screen and (max-width: 767.98px)", [767, 768]],
  ["(width >= 40rem)", [639, 640]],
  ["(600px < width < 50em)", [600, 601, 799, 800]],
  ["(900px >= width)", [900, 901]],
  ["(width: 1001px)", [1000, 1001, 1002]],
  ["(min-width: 1600px), (max-height: 500px), print", []],
])("%s is measured at %j", (query, widths) => {
  expect(breakpointSides([query])).toEqual(widths);
});
