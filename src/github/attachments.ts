import { messageOf } from "../core/fault.ts";
import { withTimeout } from "../core/time.ts";
import { PAGE_SIZE, type Scope } from "./scope.ts";

export type Attachment = { bytes: Buffer } | { missing: string };

export interface AttachmentOptions {
  /** The issue or pull request that has the attachment, which is needed in a private repository. */
  thread?: number;
  maxBytes?: number;
}

const MAX_BYTES = 10 * 1024 * 1024;
const MAX_REDIRECTS = 4;
const TIMEOUT_MS = 30_000;
const PUBLIC_IMAGE_HOSTS = /^(?:user-images|private-user-images|raw|objects|media)\.githubusercontent\.com$/;
/** Anyone can name a bucket like this, so it is followed only when GitHub itself redirects there. */
const UPLOAD_BUCKET = /^github-production-user-asset-\w+\.s3\.amazonaws\.com$/;
/** The first form is today's. Older texts, and Enterprise Server, have the repository or the user in the path. */
const UPLOAD_PATH = /^\/(?:user-attachments|[^/]+\/[^/]+|storage\/user\/\d+)\/(?:files|assets)\/[\da-f-]+(?:\/|$)/;
const ASSET_ID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;

export function isGitHubHost(url: URL, serverUrl: string): boolean {
  const server = new URL(serverUrl);
  if (url.username || url.password || url.protocol !== server.protocol || url.port !== server.port) return false;
  if (url.hostname === server.hostname) return true;
  if (server.hostname === "github.com") return PUBLIC_IMAGE_HOSTS.test(url.hostname);
  return url.hostname === `media.${server.hostname}` || url.hostname === `raw.${server.hostname}`;
}

/** True for the address of a file that someone uploaded in a text, as opposed to any other link. */
export function isUpload(address: string, serverUrl: string): boolean {
  const url = URL.parse(address);
  return url !== null && isGitHubHost(url, serverUrl) && UPLOAD_PATH.test(url.pathname);
}

/** Never sends a token: the address is someone's text, and a token would open other repositories' files to them. */
export async function fetchAttachment(scope: Scope, address: string, options: AttachmentOptions): Promise<Attachment> {
  const get = async (from: string): Promise<Attachment> => {
    try {
      return await withTimeout(
        (signal) => download(from, scope.hosts.serverUrl, options.maxBytes ?? MAX_BYTES, signal),
        { ms: TIMEOUT_MS, signal: scope.signal },
      );
    } catch (error) {
      scope.signal?.throwIfAborted();
      return { missing: `It could not be fetched: ${messageOf(error)}` };
    }
  };
  if (!URL.canParse(address)) return { missing: "Its address is not valid." };
  if (!isGitHubHost(new URL(address), scope.hosts.serverUrl)) return { missing: "It is not hosted on GitHub." };
  const direct = await get(address);
  if ("bytes" in direct || options.thread === undefined) return direct;
  const signed = await signedAddress(scope, options.thread, address);
  return signed === undefined ? direct : get(signed);
}

/** In a private repository, only the rendered text holds an address that works without a browser's login. */
async function signedAddress({ octokit, repo }: Scope, thread: number, address: string): Promise<string | undefined> {
  const id = ASSET_ID.exec(address)?.[0];
  if (id === undefined) return undefined;
  const rendered = { ...repo, mediaType: { format: "full" } };
  const { data: issue } = await octokit.issues.get({ ...rendered, issue_number: thread });
  const paged = { ...rendered, per_page: PAGE_SIZE };
  const texts: { body_html?: string }[] = [issue];
  texts.push(...(await octokit.paginate(octokit.issues.listComments, { ...paged, issue_number: thread })));
  if (issue.pull_request) {
    texts.push(...(await octokit.paginate(octokit.pulls.listReviews, { ...paged, pull_number: thread })));
    texts.push(...(await octokit.paginate(octokit.pulls.listReviewComments, { ...paged, pull_number: thread })));
  }
  return texts
    .flatMap(({ body_html }) => [...(body_html ?? "").matchAll(/<img\b[^>]*?\ssrc="([^"]+)"/g)])
    .map(([, source = ""]) => source.replaceAll("&amp;", "&"))
    .find((source) => source.includes(id) && source !== address);
}

async function download(address: string, server: string, maxBytes: number, signal: AbortSignal): Promise<Attachment> {
  let url = new URL(address);
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const bucket = hops > 0 && url.protocol === "https:" && UPLOAD_BUCKET.test(url.host);
    if (!bucket && !isGitHubHost(url, server)) return { missing: "It redirects away from GitHub." };
    const response = await fetch(url, { redirect: "manual", signal });
    if (response.ok && response.body) return readAtMost(response.body, maxBytes);
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (location === null) return { missing: `GitHub answered ${response.status}.` };
    url = new URL(location, url);
  }
  return { missing: "It redirects too often." };
}

async function readAtMost(body: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Attachment> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) return { missing: `It is larger than ${maxBytes.toLocaleString("en")} bytes.` };
    chunks.push(chunk);
  }
  return { bytes: Buffer.concat(chunks) };
}
