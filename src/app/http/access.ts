import { createHash, createHmac, hkdfSync, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { ServerSettings } from "../server-settings.ts";
import { type Route, sendText } from "./server.ts";

type LinkSettings = Pick<ServerSettings, "linkSecret" | "publicUrl">;

/** Compares in constant time, so that timing does not reveal the secret. */
export function sameSecret(given: string | null | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return typeof given === "string" && timingSafeEqual(digest(given), digest(secret));
}

/** The key is derived, because the secret may be the webhook's, and a link must never pass for a delivery's signature. */
export function runSignature({ linkSecret }: LinkSettings, runId: string): string {
  const key = Buffer.from(hkdfSync("sha256", linkSecret, "", "orchestrate run page", 32));
  return createHmac("sha256", key).update(runId).digest("hex").slice(0, 32);
}

/** The page's path, relative to the server's root, which a proxy may put under a path. */
export function runPagePath(settings: LinkSettings, runId: string): string {
  return `runs/${runId}?sig=${runSignature(settings, runId)}`;
}

export function runPageUrl(settings: LinkSettings, runId: string): string | undefined {
  return settings.publicUrl && `${settings.publicUrl}/${runPagePath(settings, runId)}`;
}

function presentedToken(request: IncomingMessage, scheme: "Basic" | "Bearer"): string | undefined {
  const [, used = "", value = ""] = /^(\w+) +(\S+)$/.exec(request.headers.authorization ?? "") ?? [];
  if (used.toLowerCase() === "bearer") return value;
  if (used.toLowerCase() !== "basic" || scheme !== "Basic") return undefined;
  const pair = Buffer.from(value, "base64").toString();
  return pair.slice(pair.indexOf(":") + 1);
}

/** True if the request has the token, as a browser's password or as a bearer token. */
export function hasToken(request: IncomingMessage, token: string | undefined): boolean {
  return token !== undefined && sameSecret(presentedToken(request, "Basic"), token);
}

/**
 * Requires one of the tokens. If none is set, the route does not exist. `Basic` also accepts a token
 * as the password of any user, which is how a browser can send one.
 */
export function behindToken(tokens: (string | undefined)[], scheme: "Basic" | "Bearer", route: Route): Route[] {
  const valid = tokens.filter((token) => token !== undefined);
  if (valid.length === 0) return [];
  const handle: Route["handle"] = (exchange) => {
    const given = presentedToken(exchange.request, scheme);
    if (valid.some((token) => sameSecret(given, token))) return route.handle(exchange);
    const how = scheme === "Basic" ? "as the password, or " : "";
    exchange.response.setHeader("www-authenticate", `${scheme} realm="Orchestrate"`);
    sendText(exchange.response, 401, `Give the operator's token ${how}in the header "Authorization: Bearer TOKEN".`);
  };
  return [{ ...route, handle }];
}
