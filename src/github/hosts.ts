import { Fault } from "../core/fault.ts";

export interface Hosts {
  /** `https://api.github.com`, or `https://HOST/api/v3` on Enterprise Server. */
  apiUrl: string;
  /** Where pages, git and pictures are. */
  serverUrl: string;
}

/** Completes the two addresses. Either is enough, since the other follows from it. */
export function resolveHosts(given: Partial<Hosts>): Hosts {
  const apiUrl = clean(given.apiUrl, "GITHUB_API_URL");
  const serverUrl =
    clean(given.serverUrl, "GITHUB_SERVER_URL") ?? (apiUrl === undefined ? "https://github.com" : serverOf(apiUrl));
  return { apiUrl: apiUrl ?? apiOf(serverUrl), serverUrl };
}

function serverOf(apiUrl: string): string {
  return apiUrl.endsWith("/api/v3") ? apiUrl.slice(0, -"/api/v3".length) : apiUrl.replace("://api.", "://");
}

function apiOf(serverUrl: string): string {
  const hosted = /^github\.com$|\.ghe\.com$/.test(new URL(serverUrl).hostname);
  return hosted ? serverUrl.replace("://", "://api.") : `${serverUrl}/api/v3`;
}

function clean(address: string | undefined, variable: string): string | undefined {
  const text = address?.trim();
  if (!text) return undefined;
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text).href.replace(/\/+$/, "");
  const remedy = `Set ${variable} to an address that starts with https://.`;
  throw new Fault("github-address", `${variable} is not a web address: ${text}`, remedy, { reach: "run" });
}
