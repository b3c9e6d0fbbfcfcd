import { type ServerSettings, servesOwner } from "../../app/server-settings.ts";
import { GitHubApp } from "../../github/app.ts";
import { unlessMissing } from "../../github/fault.ts";
import { type Manifest, missingPermissions, readManifest } from "../../github/manifest.ts";
import { type Check, check, failed, ok, type Result, warning } from "./check.ts";

const DAY_MS = 86_400_000;

export async function* checkApp(settings: ServerSettings): AsyncGenerator<Check> {
  const manifest = await readManifest();
  let found: { github: GitHubApp; url: string } | undefined;
  yield await check("app", async () => {
    // A person is waiting, so a GitHub that is down is asked again without the pauses of a run.
    const github = new GitHubApp({ ...settings, wait: () => Promise.resolve() });
    const app = await unlessMissing(github.details());
    if (!app) return failed(`GitHub has no App ${settings.appId}.`, "Check APP_ID and GITHUB_API_URL.");
    found = { github, url: app.url };
    const missing = missingPermissions(manifest, app);
    if (missing.length === 0) return ok(`${app.slug} has every permission and event`);
    const fix = 'Add them under "Permissions & events" in the App\'s settings on GitHub.';
    return failed(`${app.slug} lacks ${missing.join(", ")}.`, fix);
  });
  if (!found) return;
  const { github, url } = found;
  yield await check("installations", () => checkInstallations(github, url, manifest, settings));
  yield await check("webhook", () => checkWebhook(github, settings));
}

async function checkInstallations(
  github: GitHubApp,
  appUrl: string,
  manifest: Manifest,
  settings: ServerSettings,
): Promise<Result> {
  const all = await github.installations();
  if (all.length === 0) return failed("The App is installed nowhere.", `Install it: ${appUrl}/installations/new`);
  const served = all.filter(({ account }) => servesOwner(settings, account));
  if (served.length === 0) {
    const accounts = all.map(({ account }) => account).join(", ");
    return failed(`The App is installed on ${accounts}, which is not served.`, "Add that to ORCHESTRATE_OWNERS.");
  }
  for (const { account, suspended, permissions } of served) {
    if (suspended) return failed(`It is suspended on ${account}.`, "Unsuspend it in that account's settings.");
    // A person's account has no members, so that permission is never granted there.
    const missing = missingPermissions(manifest, { permissions: { members: "read", ...permissions } });
    if (missing.length > 0) {
      const fix = "Once the App asks for them, accept the request on the installation's page.";
      return failed(`${account} has not granted ${missing.join(", ")}.`, fix);
    }
  }
  return ok(served.map(({ account }) => account).join(", "));
}

async function checkWebhook(github: GitHubApp, settings: ServerSettings): Promise<Result> {
  const { webhookProxyUrl, webhookPath, publicUrl } = settings;
  const bare = (address: string): string => address.replace(/\/+$/, "");
  const actual = await github.webhookUrl();
  const wanted = webhookProxyUrl ?? `${publicUrl ?? "https://YOUR_HOST"}${webhookPath}`;
  const fix = `Set the webhook URL in the App's settings to ${webhookProxyUrl ? "that of WEBHOOK_PROXY_URL" : wanted}.`;
  if (!actual) return failed("The App has no webhook address.", fix);
  if (!webhookProxyUrl && new URL(actual).hostname === "smee.io") {
    return failed("GitHub sends events to a smee channel, and nothing listens.", "Set WEBHOOK_PROXY_URL to it.");
  }
  const [last] = await github.deliveries(new Date(Date.now() - DAY_MS));
  const fits = webhookProxyUrl ? bare(actual) === bare(wanted) : actual.endsWith(webhookPath);
  // A proxy may rewrite the path, and a delivery that arrived shows that it does.
  if (!fits && (webhookProxyUrl || !last?.succeeded)) return failed(`GitHub sends events to ${actual}.`, fix);
  const place = webhookProxyUrl ? "the smee channel" : actual;
  if (!last) return ok(`${place}, with no delivery in the last day`);
  if (last.succeeded) return ok(`${place}, where the last delivery arrived`);
  return warning(
    `The last delivery to ${place} failed, at ${last.deliveredAt}.`,
    "Start the server, and check that GitHub can reach it and that WEBHOOK_SECRET is the App's.",
  );
}
