import { expect, test } from "@jest/globals";
import { logFindings, OutsideHosts } from "../../src/browser/inspector/log-findings.ts";

const PAGE = new URL("http://localhost:5173/");
const error = (text) => ({ kind: "console", level: "error", text });
const request = (url, outcome) => ({
  kind: "request",
  method: "GET",
  type: "fetch",
  url: new URL(url, PAGE).href,
  ...outcome,
});
const findings = (entries, blocked = []) => logFindings(entries, PAGE, new OutsideHosts(PAGE, entries, blocked));

test("what the browser, the dev server, React or the sandbox cause does not block", () => {
  const found = findings(
    [
      request("/favicon.ico", { status: 404 }),
      request("/_next/webpack-hmr", { failure: "net::ERR_FAILED" }),
      request("/api/me", { status: 401 }),
      request("http://api.invalid/rates", { status: 403 }),
      error("WebSocket connection to 'ws://localhost:5173/?token=a' failed: "),
      error("[vite] failed to connect to websocket."),
      error('Each child in a list should have a unique "key" prop.%s%s See https://react.dev/link/warning-keys'),
      error("Warning: validateDOMNesting(...): <div> cannot appear as a descendant of <p>."),
      { kind: "exception", text: "TypeError: Failed to fetch" },
      { kind: "console", level: "warning", text: "Deprecated" },
    ],
    ["api.invalid"],
  );

  expect(found.map(({ severity }) => severity)).toEqual(["minor", "minor", "minor", "minor"]);
});

test("the app's own failures block", () => {
  const found = findings([
    request("http://localhost:4000/api/books", { failure: "net::ERR_CONNECTION_REFUSED" }),
    request("https://cdn.invalid/misspelt.js", { status: 404 }),
    { kind: "exception", text: "TypeError: Failed to fetch" },
    { kind: "exception", text: "Error: Hydration failed. https://react.dev/link/hydration-mismatch" },
    error("The above error occurred in the <Cart> component. See https://react.dev/link/error-boundaries"),
  ]);

  expect(found.map(({ severity }) => severity)).toEqual(Array(5).fill("major"));
});

test("two errors that differ only late, or in a status, are two findings", () => {
  const start = "The order could not be saved. ".repeat(8);
  const entries = [error(`${start}No address`), error(`${start}No card`), error("Status 404"), error("Status 500")];

  expect(new Set(findings(entries).map(({ selector }) => selector)).size).toBe(4);
});
