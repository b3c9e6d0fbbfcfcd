import { randomBytes } from "node:crypto";
import { Fault } from "../../core/fault.ts";
import type { Hosts } from "../../github/hosts.ts";
import type { Manifest } from "../../github/manifest.ts";

/** The form, as it was typed. */
export interface FormValues {
  organisation: string;
  address: string;
  modelKey: string;
}

export interface Answers {
  /** Without an organisation, the App belongs to whoever is signed in. */
  organisation?: string;
  webhookUrl: string;
  homepage: string;
  /** The variables that are saved beside the App's credentials. */
  variables: Record<string, string>;
}

export interface ServerAddresses {
  hosts: Hosts;
  webhookPath: string;
  /** The configured smee channel. A self-hosted smee server cannot be recognised by its host name. */
  webhookProxyUrl?: string;
}

const LONGEST_APP_NAME = 34;
const ONLY_HERE = /^(localhost|.*\.localhost|127\..*|0\.0\.0\.0|\[::1?\])$/;

function wrong(message: string, remedy: string): Fault {
  return new Fault("setup-answer", message, remedy);
}

export function readAnswers(typed: FormValues, addresses: ServerAddresses): Answers {
  const organisation = readOrganisation(typed.organisation);
  const modelKey = readModelKey(typed.modelKey);
  const { hosts, webhookPath, webhookProxyUrl } = addresses;
  const url = readAddress(typed.address, hosts);
  const address = `${url.origin}${url.pathname}`.replace(/\/+$/, "");
  if (url.hostname === "smee.io" || address === webhookProxyUrl?.replace(/\/+$/, "")) {
    if (["/", "/new"].includes(url.pathname)) {
      throw wrong("That is smee's own page, not a channel.", "Start a channel there, and give the channel's address.");
    }
    // An App's homepage is shown to others, and whoever knows a channel can read it.
    const homepage = `${hosts.serverUrl}/${organisation ?? ""}`;
    return { organisation, webhookUrl: address, homepage, variables: { WEBHOOK_PROXY_URL: address, ...modelKey } };
  }
  const root = webhookPath !== "/" && address.endsWith(webhookPath) ? address.slice(0, -webhookPath.length) : address;
  const variables = { ORCHESTRATE_PUBLIC_URL: root, ...modelKey };
  return { organisation, webhookUrl: root + webhookPath, homepage: root, variables };
}

/** Takes `acme`, `@acme`, or the address of the organisation's page. */
export function readOrganisation(typed: string): string | undefined {
  const name = typed.trim().replace(/^@|^https?:\/\/[^/]+\/((orgs|organizations)\/)?|\/+$/g, "");
  if (/^[a-z\d][\w-]{0,38}$/i.test(name)) return name;
  if (typed.trim() === "") return undefined;
  throw wrong("That is not an organisation's name.", "Give the name in its address on GitHub, such as acme.");
}

function readAddress(typed: string, hosts: Hosts): URL {
  const text = typed.trim();
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  // These characters would mean something else in a .env file.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search || /['"`$]/.test(url.href)) {
    throw wrong("That is not a plain web address.", "Give one such as https://orchestrate.example.com.");
  }
  if (ONLY_HERE.test(url.hostname) && !ONLY_HERE.test(new URL(hosts.serverUrl).hostname)) {
    throw wrong(`GitHub cannot reach ${url.hostname}.`, "Give a public address or, on a laptop, a smee channel.");
  }
  return url;
}

function readModelKey(typed: string): Record<string, string> {
  const key = typed.trim();
  if (key === "") return {};
  if (/^[\w.=+/-]+$/.test(key)) return { ANTHROPIC_API_KEY: key };
  throw wrong("The model key has characters that no key has.", "Paste the key alone, or leave the field empty.");
}

/** Where the browser posts the manifest, and the manifest. No two Apps on GitHub may have the same name. */
export function registration(
  manifest: Manifest,
  answers: Answers,
  at: { hosts: Hosts; redirectUrl: string; state: string },
): { action: string; manifest: string } {
  const { organisation, homepage, webhookUrl } = answers;
  const owner = organisation ? `/organizations/${organisation}` : "";
  const name = `${manifest.name} ${organisation ?? randomBytes(3).toString("hex")}`.slice(0, LONGEST_APP_NAME);
  const addresses = { url: homepage, hook_attributes: { url: webhookUrl, active: true }, redirect_url: at.redirectUrl };
  return {
    action: `${at.hosts.serverUrl}${owner}/settings/apps/new?state=${at.state}`,
    manifest: JSON.stringify({ ...manifest, name, ...addresses }),
  };
}
