import { readFile } from "node:fs/promises";
import { parse } from "yaml";
import { z } from "zod";
import { Fault } from "../core/fault.ts";
import { hasStatus } from "./fault.ts";
import { type Hosts, resolveHosts } from "./hosts.ts";
import { createOctokit } from "./transport.ts";

const manifestSchema = z.object({
  name: z.string(),
  description: z.string(),
  public: z.boolean(),
  default_permissions: z.record(z.string(), z.enum(["read", "write"])),
  default_events: z.array(z.string()),
});
export type Manifest = z.infer<typeof manifestSchema>;

export interface CreatedApp {
  appId: number;
  slug: string;
  url: string;
  privateKey: string;
  /** Absent when the manifest had no webhook. */
  webhookSecret: string | undefined;
}

/** The package's app.yml. */
export async function readManifest(): Promise<Manifest> {
  return manifestSchema.parse(parse(await readFile(new URL("../../app.yml", import.meta.url), "utf8")));
}

/** What the manifest asks for and the App, or an installation, lacks: `contents: write`, `event issues`. */
export function missingPermissions(
  manifest: Manifest,
  granted: { permissions: Record<string, string | undefined>; events?: string[] },
): string[] {
  const permissions = Object.entries(manifest.default_permissions)
    .filter(([name, level]) => ![level, "write", "admin"].includes(granted.permissions[name] ?? "none"))
    .map(([name, level]) => `${name}: ${level}`);
  // An App that may write checks gets `check_run` without subscribing to it.
  const implied = granted.permissions.checks === "write" ? ["check_run"] : [];
  const events = manifest.default_events.filter((name) => ![...(granted.events ?? [name]), ...implied].includes(name));
  return [...permissions, ...events.map((name) => `event ${name}`)];
}

/** Swaps the code that GitHub redirects back with for the new App's credentials. A code works once. */
export async function convertManifest(code: string, hosts: Partial<Hosts> = {}): Promise<CreatedApp> {
  try {
    const { data } = await createOctokit(resolveHosts(hosts)).apps.createFromManifest({ code });
    const { slug = "", html_url: url, pem: privateKey } = data;
    return { appId: Number(data.id), slug, url, privateKey, webhookSecret: data.webhook_secret ?? undefined };
  } catch (cause) {
    if (!hasStatus(cause, 404, 422)) throw cause;
    const message = "GitHub does not know this set-up code. A code works once, and for one hour.";
    throw new Fault("manifest-code", message, "Run `orchestrate setup` again.", { reach: "run", cause });
  }
}
