import { createPrivateKey, type KeyObject, sign } from "node:crypto";
import { Fault } from "../core/fault.ts";
import type { Credentials } from "./transport.ts";

const RENEW_MARGIN_MS = 5 * 60_000;

/** Signs as the App itself. GitHub allows ten minutes, and the start is backdated for clocks that differ. */
export function appCredentials(appId: number | string, privateKey: string): Credentials {
  const key = readKey(privateKey);
  const part = (value: object): string => Buffer.from(JSON.stringify(value)).toString("base64url");
  return {
    async token(): Promise<string> {
      const now = Math.floor(Date.now() / 1000);
      const text = `${part({ alg: "RS256", typ: "JWT" })}.${part({ iat: now - 60, exp: now + 480, iss: String(appId) })}`;
      return `${text}.${sign("sha256", Buffer.from(text), key).toString("base64url")}`;
    },
  };
}

/** Takes the key as people store it: PEM, PEM on one line with `\n` or spaces, or base64 of the PEM. */
function readKey(stored: string): KeyObject {
  const text = stored.includes("-----BEGIN") ? stored : Buffer.from(stored, "base64").toString();
  const [, label, body = ""] = /-----BEGIN ([A-Z ]+)-----([\s\S]*?)-----END/.exec(text) ?? [];
  try {
    return createPrivateKey(`-----BEGIN ${label}-----\n${body.replace(/\\[rn]|\s/g, "")}\n-----END ${label}-----\n`);
  } catch (cause) {
    const remedy = "Set PRIVATE_KEY to the whole .pem file from the App's settings page, or run `orchestrate setup`.";
    throw new Fault("github-key", "The App's private key cannot be read.", remedy, { reach: "run", cause });
  }
}

export type MintToken = () => Promise<{ token: string; expires_at: string }>;

/** One installation's token, renewed shortly before it expires. Requests that run together share one renewal. */
export function installationCredentials(mint: MintToken): Credentials {
  let held: { token: string; renewAt: number } | undefined;
  let renewal: Promise<string> | undefined;
  const renew = async (): Promise<string> => {
    try {
      const { token, expires_at } = await mint();
      held = { token, renewAt: Date.parse(expires_at) - RENEW_MARGIN_MS };
      return token;
    } finally {
      renewal = undefined;
    }
  };
  return {
    async token(): Promise<string> {
      if (held && Date.now() < held.renewAt) return held.token;
      renewal ??= renew();
      return renewal;
    },
    reject(token: string): void {
      if (held?.token === token) held = undefined;
    },
  };
}
