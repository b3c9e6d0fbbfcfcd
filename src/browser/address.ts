import { Fault } from "../core/fault.ts";

export function webUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new Fault(
    "page-unreachable",
    `${JSON.stringify(address)} is not a web address.`,
    "Give one that starts with http:// or https://.",
  );
}

/** The address of a path of the app, written with or without its base path. Undefined when it leads out of the app. */
export function urlInApp(baseUrl: string, path: string): string | undefined {
  const base = webUrl(baseUrl);
  if (!base.pathname.endsWith("/")) base.pathname += "/";
  const isInside = (url: URL): boolean =>
    url.protocol === base.protocol && url.host === base.host && `${url.pathname}/`.startsWith(base.pathname);
  const written = path.trim();
  if (!URL.canParse(written, base.href)) return undefined;
  const direct = new URL(written, base);
  if (isInside(direct)) return direct.href;
  if (!/^\/(?![/\\])/.test(written)) return undefined;
  const underBase = new URL(`.${written}`, base);
  return isInside(underBase) ? underBase.href : undefined;
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|.+\.localhost|127\.\d+\.\d+\.\d+|\[::1\]|0\.0\.0\.0)$/.test(url.hostname);
}

/** For comparing addresses, since the app may have been restarted on another port. */
export function withoutPort(address: string): string {
  return address.replace(/^(\w+:\/\/[^/]*?):\d+\//, "$1/");
}

/** Masks what differs from one load or build to the next: ids, hashes, times and long numbers. */
export function withoutVolatileParts(text: string): string {
  return text
    .replace(/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi, "*")
    .replace(/\b(\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d(\.\d+)?Z?/g, "*")
    .replace(/([-.])(?=[\w]*[\dA-Z])\w{8,20}(?=\.(m?js|css|woff2?|png|jpe?g|svg|webp|avif)\b)/g, "$1*")
    .replace(/\b(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8,}\b/gi, "*")
    .replace(/\b\d+(\.\d+)? ?ms\b|\d+\.\d{3,}|\d{4,}/g, "*");
}

/** An address as it identifies a finding: no port, no query, and no host when that is the app's. */
export function stableAddress(address: string, page: URL): string {
  if (!URL.canParse(address)) return address.slice(0, 80);
  const url = new URL(address);
  if (!/^(https?|wss?):$/.test(url.protocol)) return url.protocol;
  const host = url.hostname === page.hostname || isLoopback(url) ? "" : url.hostname;
  return `${host}${withoutVolatileParts(url.pathname)}`.slice(0, 160);
}
