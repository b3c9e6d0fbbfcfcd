import { expect, test } from "@jest/globals";
import { stableAddress, urlInApp } from "../../src/browser/address.ts";

const BASE = "http://localhost:5173/shop/";

test.each([
  ["/", ""],
  ["cart", "cart"],
  [" /cart?page=2#top ", "cart?page=2#top"],
  ["/shop/cart", "cart"],
  ["/shopping", "shopping"],
  ["/#/orders", "#/orders"],
  ["http://localhost:5173/shop/cart", "cart"],
])("%j is inside the app", (path, rest) => {
  expect(urlInApp(BASE, path)).toBe(BASE + rest);
});

test.each([
  "file:///notes.txt",
  "javascript:alert(1)",
  "data:text/html,hi",
  "chrome://version",
  "blob:http://localhost:5173/shop/x",
  "//other.invalid/shop/",
  "/\\other.invalid/shop/",
  "http://localhost:5174/shop/",
  "../admin",
  "/%2e%2e/admin",
  "http://",
])("%j is not", (path) => {
  expect(urlInApp(BASE, path)).toBeUndefined();
});

test.each([
  ["http://localhost:4000/assets/index-BxT9kQ2a.js?t=1", "/assets/index-*.js"],
  ["http://localhost:5173/assets/site-overrides.css", "/assets/site-overrides.css"],
  ["https://cdn.invalid/v2/map.png", "cdn.invalid/v2/map.png"],
])("%s identifies a finding as %s", (address, stable) => {
  expect(stableAddress(address, new URL(BASE))).toBe(stable);
});
