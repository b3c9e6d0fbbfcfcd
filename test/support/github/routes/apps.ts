import { userJson } from "../payloads.ts";
import { APP, found, Refusal, type World } from "../world.ts";
import { type Answer, type Call, created, type Routes } from "./route.ts";

function appJson(world: World) {
  const { id, slug, events } = APP;
  return {
    id,
    slug,
    name: "Orchestrate",
    html_url: `${world.url}/apps/${slug}`,
    permissions: world.permissions,
    events,
  };
}

function listDeliveries({ webhooks, url, query }: Call): Answer {
  const end = Number(query.cursor ?? webhooks.log.length);
  const start = Math.max(end - Math.min(Number(query.per_page ?? 30), 100), 0);
  const items = webhooks.log
    .slice(start, end)
    .reverse()
    .map((delivery) => {
      const { id, guid, event, action, redelivery, status: status_code, deliveredAt: delivered_at } = delivery;
      return `{"id":${id},${JSON.stringify({ guid, event, action, redelivery, status_code, delivered_at }).slice(1)}`;
    });
  const next = new URL(url);
  next.searchParams.set("cursor", String(start));
  const link = start > 0 ? { link: `<${next}>; rel="next"` } : {};
  return { headers: { "content-type": "application/json", ...link }, raw: `[${items.join(",")}]` };
}

export const appRoutes: Routes = {
  "apps/get-authenticated": ["jwt", ({ world }) => ({ json: appJson(world) })],
  "apps/get-webhook-config-for-app": ["jwt", ({ webhooks }) => ({ json: { url: webhooks.url, content_type: "json" } })],
  "apps/list-webhook-deliveries": ["jwt", listDeliveries],
  "apps/redeliver-webhook-delivery": [
    "jwt",
    ({ webhooks, params }) => {
      webhooks.redeliver(params.delivery_id);
      return { status: 202, json: {} };
    },
  ],
  "apps/list-installations": [
    "jwt",
    ({ world }) => {
      const account = userJson(world, world.repositories[0]?.owner ?? "acme");
      const installation = { id: APP.installationId, account, permissions: world.permissions, suspended_at: null };
      return { json: world.installed ? [installation] : [] };
    },
  ],
  "apps/get-repo-installation": [
    "jwt",
    ({ world, params }) => {
      const { owner } = found(world.installed ? world.repository(params.owner, params.repo) : undefined);
      return { json: { id: APP.installationId, account: userJson(world, owner), permissions: world.permissions } };
    },
  ],
  "apps/create-installation-access-token": [
    "jwt",
    ({ world, tokens, params, body }) => {
      if (!world.installed || Number(params.installation_id) !== APP.installationId)
        throw new Refusal(404, "Not Found");
      const { token, expiresAt, permissions } = tokens.issue(body ?? {});
      return created({ token, expires_at: new Date(expiresAt).toISOString(), permissions });
    },
  ],
  "apps/create-from-manifest": [
    "anyone",
    ({ world, tokens, webhooks, params }) => {
      found(world.manifests.find(({ code, used }) => code === params.code && !used)).used = true;
      return created({ ...appJson(world), pem: tokens.privateKey, webhook_secret: webhooks.secret });
    },
  ],
  "users/get-by-username": ["metadata:read", ({ world, params }) => ({ json: userJson(world, params.username) })],
};
