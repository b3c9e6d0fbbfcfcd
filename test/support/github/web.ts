import { randomUUID } from "node:crypto";
import type { Answer } from "./routes/route.ts";
import type { Incoming, Resolved, Services } from "./server.ts";
import { APP, found, invalid, type World } from "./world.ts";

const page = (content: string): Answer => ({
  headers: { "content-type": "text/html; charset=utf-8" },
  raw: `<!doctype html><html lang="en"><title>GitHub stand-in</title>${content}</html>`,
});

/** The few addresses outside the API: downloads, a file at a commit, and registering an App. */
export function resolveWeb({ world }: Services, incoming: Incoming): Resolved | undefined {
  const { pathname } = incoming.url;
  const serve = (route: string, handle: () => Answer): Resolved => ({ route, isWrite: false, handle });
  const registration = /^(?:\/organizations\/([^/]+))?\/settings\/apps\/new$/.exec(pathname);
  if (registration && incoming.method === "POST")
    return serve("web/register", () => register(world, incoming, registration[1]));
  if (incoming.method !== "GET") return undefined;
  if (pathname.startsWith(`/apps/${APP.slug}`)) return serve("web/install", () => page("<h1>Install Orchestrate</h1>"));
  if (/^\/(user-attachments|signed-assets|job-logs|favicon\.ico)\b/.test(pathname)) {
    return serve("web/download", () => {
      if (incoming.headers.authorization) world.violation(`A token was sent to ${pathname}`);
      return { raw: found(world.downloads.get(pathname)) };
    });
  }
  const [, owner, name, commit, path] = /^\/([^/]+)\/([^/]+)\/(?:blob|raw)\/([0-9a-f]{40})\/(.+)$/.exec(pathname) ?? [];
  if (!path) return undefined;
  return serve("web/file", () => ({
    headers: { "content-type": path.endsWith(".png") ? "image/png" : "text/plain; charset=utf-8" },
    raw: found(world.repository(owner, name)?.git.ask(["cat-file", "blob", `${commit}:${decodeURIComponent(path)}`])),
  }));
}

function register(world: World, { url, body }: Incoming, organization: string | undefined): Answer {
  const form = new URLSearchParams(body.toString());
  const manifest = JSON.parse(form.get("manifest") ?? "{}");
  if (!manifest.url || !manifest.redirect_url) throw invalid("The manifest needs url and redirect_url");
  const code = randomUUID();
  world.manifests.push({ manifest, organization, code, used: false });
  const back = new URL(manifest.redirect_url);
  back.searchParams.set("code", code);
  const state = url.searchParams.get("state") ?? form.get("state");
  if (state !== null) back.searchParams.set("state", state);
  return page(`<a role="button" href="${back.href.replaceAll("&", "&amp;")}">Create GitHub App</a>`);
}
