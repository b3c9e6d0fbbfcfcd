import type { Arrival } from "../browser/browser.ts";
import { Fault } from "../core/fault.ts";

export function loginWall(route: string, { status, finalUrl }: Arrival, log: string): Fault {
  const message =
    status === 401
      ? `The route ${route} gives 401 and asks for a login.`
      : `The route ${route} redirects to a login page, ${new URL(finalUrl).pathname}.`;
  return new Fault("login-wall", message, "Give the steps to log in as `app.login` in .github/orchestrate.yml.", {
    log,
  });
}

/** The settings that may help a route that answers with an error. */
export function statusRemedy(status: number): string {
  const setting = status === 404 ? "`app.routes` or `app.url`" : "`app.setup` or `app.env`";
  return `If the code is right, set ${setting} in .github/orchestrate.yml.`;
}

/** How Node, PostgreSQL's client, Go and Java say that a name could not be looked up. */
const FAILED_LOOKUP =
  /(?<=getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |could not translate host name "|dial tcp: lookup |UnknownHostException: )[a-z][\w.-]*\w/gi;

/** A client that does not use the proxy, such as a database driver, is not among the blocked hosts: only its log tells. */
export function failedLookups(log: string): string[] {
  return [...new Set(log.match(FAILED_LOOKUP))]
    .filter((host) => host !== "localhost")
    .slice(0, 10)
    .map((host) => `${host} could not be looked up. The sandbox reaches only hosts and services that are granted.`);
}
