import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";

const ANSWER_TIMEOUT_MS = 10_000;

const answerSchema = z.object({
  url: z.string(),
  /** `silent` means that the server accepted the connection but has not answered, as it does while it compiles. */
  outcome: z.enum(["answered", "silent", "closed"]),
  status: z.number().default(0),
  html: z.boolean().default(false),
  /** The path that redirects led to. */
  landedOn: z.string().default("/"),
  /** Where the page loads Vite's or Next.js's own scripts from, which reveals the base path. */
  assetBase: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

/** Asks each address from inside the sandbox, the only place that it can be reached from. */
export async function probe(tree: Tree, urls: readonly string[], signal: AbortSignal): Promise<Answer[]> {
  if (urls.length === 0) return [];
  const script = `(${probeInside})(require, ${JSON.stringify(urls)}, ${ANSWER_TIMEOUT_MS})`;
  // The probe needs neither the proxy nor certificates, and loading them would take most of its time.
  const node = ["env", "-u", "NODE_OPTIONS", "-u", "NODE_EXTRA_CA_CERTS", process.execPath];
  const result = await tree.run([...node, "-e", script], { signal, timeoutMs: 12 * ANSWER_TIMEOUT_MS });
  const line = /^answers (.*)$/m.exec(result.output)?.[1];
  if (line) return z.array(answerSchema).parse(JSON.parse(line));
  const message = `The app could not be asked whether it is up: node ${result.ending}.`;
  throw new Fault("app-not-started", message, "Put Node on the sandbox's PATH.", { log: result.output });
}

/** Sent to the sandbox as source text, so it can use nothing else from this file. */
async function probeInside(load: NodeJS.Require, urls: string[], timeoutMs: number): Promise<void> {
  type Reply = Partial<Answer> & { location?: string };
  const request = (url: URL, hostname: string): Promise<Reply> =>
    new Promise((resolve) => {
      const client: typeof import("node:https") = load(url.protocol === "https:" ? "node:https" : "node:http");
      const options = { hostname, headers: { host: url.host, accept: "text/html,*/*" }, rejectUnauthorized: false };
      setTimeout(() => resolve({ outcome: "silent" }), timeoutMs);
      const sent = client.get(url, options, (response) => {
        let body = "";
        const html = /html/.test(response.headers["content-type"] ?? "");
        const finish = (): void => {
          const assetBase = /["']((?:\/[\w.~-]+)*\/)(?:_next\/static\/|@vite\/client)/.exec(body)?.[1];
          const { location } = response.headers;
          resolve({
            outcome: "answered",
            status: response.statusCode,
            html,
            landedOn: url.pathname,
            assetBase,
            location,
          });
        };
        response.on("data", (chunk) => {
          body = (body + chunk).slice(0, 200_000);
        });
        response.on("close", finish);
        // Do not wait for the end of the body: it may be an endless stream.
        setTimeout(finish, html ? 2000 : 0);
      });
      sent.on("error", () => resolve({ outcome: "closed" }));
    });
  const follow = async (url: URL, hops: number): Promise<Reply> => {
    const hosts = /(^|\.)localhost$/.test(url.hostname) ? ["127.0.0.1", "::1"] : [url.hostname.replace(/[[\]]/g, "")];
    let reply: Reply = { outcome: "closed" };
    for (const host of hosts) if (reply.outcome === "closed") reply = await request(url, host);
    if (!reply.location) return reply;
    const next = new URL(reply.location, url);
    // A redirect elsewhere, as to a login service, is something that only an app with pages does.
    return next.origin === url.origin && hops > 0 ? follow(next, hops - 1) : { ...reply, html: true };
  };
  const ask = async (url: string): Promise<Reply> => ({
    ...(await follow(new URL(url), 5).catch((): Reply => ({ outcome: "closed" }))),
    url,
    location: undefined,
  });
  process.stdout.write(`answers ${JSON.stringify(await Promise.all(urls.map(ask)))}\n`, () => process.exit(0));
}
