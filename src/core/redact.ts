export type Redact = (text: string) => string;

// Installation tokens have no fixed length, and may hold dots and dashes.
const TOKEN_SHAPES =
  /\b(?:gh[pousr]_[\w.-]{19,}\w|github_pat_\w{20,}|sk-ant-[\w-]{16,})|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?-----END [A-Z ]*PRIVATE KEY-----/g;

/** A shorter value would blank out ordinary words. */
const SHORTEST_SECRET = 6;

/** Hides the given values, plain or encoded, and anything shaped like a GitHub token, a model key or a private key. */
export function createRedactor(secrets: readonly string[]): Redact {
  const forms = secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [
      secret,
      encodeURIComponent(secret),
      JSON.stringify(secret).slice(1, -1),
      Buffer.from(secret).toString("base64").replace(/=+$/, ""),
    ]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst.reduce((rest, form) => rest.replaceAll(form, "[redacted]"), text).replace(TOKEN_SHAPES, "[redacted]");
}
