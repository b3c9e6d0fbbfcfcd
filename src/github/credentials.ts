import { createPrivateKey } from "node:crypto";
import { pino } from "pino";
import { type Options, Probot, ProbotOctokit } from "probot";
import { Fault } from "../core/fault.ts";
import { type Credentials, createOctokit, type TransportOptions } from "./transport.ts";

const RENEW_MARGIN_MS = 5 * 60_000;

type Authentication = { token: string; expiresAt: string };
type ProbotOptions = Pick<Options, "appId" | "privateKey" | "secret" | "githubToken">;

/**
 * Probot signs in and dispatches events. Requests go through our transport, the requests for tokens included: Probot's
 * own client repeats a POST after a 5xx, which duplicates comments, and it asks api.github.com for every host's tokens.
 */
export function createProbot(options: ProbotOptions, transport: TransportOptions): Probot {
  const { request } = createOctokit(transport);
  const Octokit = ProbotOctokit.defaults((defaults: { auth: object }) => ({
    ...defaults,
    auth: { ...defaults.auth, request },
    retry: { enabled: false },
    throttle: { enabled: false },
  }));
  // Whoever calls `receive` logs a handler's error, and knows whether the event will be tried again.
  return new Probot({ ...options, Octokit, baseUrl: transport.apiUrl, log: pino({ enabled: false }) });
}

async function authenticate(probot: Probot, options: object): Promise<Authentication> {
  return (await (await probot.auth()).auth(options)) as Authentication;
}

export function appCredentials(probot: () => Probot): Credentials {
  return { token: async () => (await authenticate(probot(), { type: "app" })).token };
}

/** Probot caches a token for 59 minutes, so one that GitHub has refused or that is about to expire is replaced here. */
export function installationCredentials(probot: Probot, installationId: number): Credentials {
  const installation = { type: "installation", installationId };
  let refused: string | undefined;
  return {
    async token(): Promise<string> {
      const { token, expiresAt } = await authenticate(probot, installation);
      const isUsable = token !== refused && Date.parse(expiresAt) - Date.now() > RENEW_MARGIN_MS;
      return isUsable ? token : (await authenticate(probot, { ...installation, refresh: true })).token;
    },
    reject(token: string): void {
      refused = token;
    },
  };
}

/** Takes the key as people store it: PEM, PEM on one line with `\n` or spaces, or base64 of the PEM. */
export function readPrivateKey(stored: string): string {
  const text = stored.includes("-----BEGIN") ? stored : Buffer.from(stored, "base64").toString();
  const [, label, body = ""] = /-----BEGIN ([A-Z ]+)-----([\s\S]*?)-----END/.exec(text) ?? [];
  try {
    const pem = `-----BEGIN ${label}-----\n${body.replace(/\\[rn]|\s/g, "")}\n-----END ${label}-----\n`;
    return createPrivateKey(pem).export({ type: "pkcs8", format: "pem" }).toString();
  } catch (cause) {
    const remedy = "Set PRIVATE_KEY to the whole .pem file from the App's settings page, or run `orchestrate setup`.";
    throw new Fault("github-key", "The App's private key cannot be read.", remedy, { reach: "run", cause });
  }
}
