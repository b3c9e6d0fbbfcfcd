import type { Answer } from "./probe.ts";
import type { Address } from "./recipe.ts";

const LOOPBACK_URL = /(https?):\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{1,5})(\/[\w./~%@+-]*)?/g;
const PATHS_PER_PORT = 3;

export type Choice = Omit<Address, "ports">;

export function printedUrls(output: string): URL[] {
  return [...output.matchAll(LOOPBACK_URL)]
    .filter(([, , port]) => Number(port) < 65_536)
    .map(([, scheme, port, path = "/"]) => new URL(`${scheme}://localhost:${port}${path.replace(/\.+$/, "")}`));
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

/** The root of each port and the paths that were printed for it, printed ports first. */
export function candidateUrls(output: string, ports: readonly number[]): string[] {
  const printed = printedUrls(output).filter((url) => ports.includes(portOf(url)));
  const ordered = new Set([...printed.map(portOf), ...[...ports].sort((a, b) => a - b)]);
  return [...ordered].flatMap((port) => {
    const own = printed.filter((url) => portOf(url) === port);
    const root = `${own[0]?.origin ?? `http://localhost:${port}`}/`;
    return [...new Set([root, ...own.map((url) => url.href)])].slice(0, 1 + PATHS_PER_PORT);
  });
}

/** Picks the best-ranked answer, and the earliest among equals. */
export function chooseAddress(answers: readonly Answer[]): Choice | undefined {
  const answered = answers.filter(({ outcome }) => outcome === "answered");
  const [best] = answered.toSorted((a, b) => rank(b) - rank(a));
  if (!best) return undefined;
  const url = new URL(best.url);
  const base = basePath(best, answered);
  return { url: new URL(base, url).href, servesPages: isPage(best) || best.assetBase !== undefined };
}

function isPage({ html, status }: Answer): boolean {
  return html && status < 400;
}

/** A front-end dev server outranks any other page, and a page at the root outranks one elsewhere, such as API docs. */
function rank(answer: Answer): number {
  const atRoot = new URL(answer.url).pathname === "/";
  if (answer.assetBase !== undefined) return isPage(answer) ? 6 : 5;
  if (isPage(answer)) return atRoot ? 4 : 3;
  // 426 is how a bare WebSocket port, such as one for hot reloading, answers.
  return atRoot && answer.status !== 426 ? 2 : 1;
}

function basePath(answer: Answer, all: readonly Answer[]): string {
  const { pathname, origin } = new URL(answer.url);
  const { assetBase, landedOn, status } = answer;
  if (assetBase !== undefined && (status === 404 || landedOn.startsWith(assetBase))) return assetBase;
  if (!isPage(answer)) return "/";
  // A redirect from the root may lead to a login page, so it names the base only if the server printed it too.
  const printed = all.some(({ url }) => folderOf(url) === folderOf(origin + landedOn));
  return folderOf(printed && pathname === "/" ? landedOn : pathname);
}

function folderOf(path: string): string {
  return path.replace(/\/[^/]*\.html?$/, "").replace(/\/?$/, "/");
}
