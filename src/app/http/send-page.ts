import type { ServerResponse } from "node:http";

/** Our pages' addresses hold secrets, so nothing may cache them, index them or pass them on. */
export function sendPage(response: ServerResponse, status: number, page: string, policy: string): void {
  response.writeHead(status, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policy,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
  });
  response.end(page);
}
