import type { Arrival } from "../browser/browser.ts";
import { Fault } from "../core/fault.ts";
import type { Finding } from "../core/finding.ts";
import type { Reason, StageRecord } from "../core/stage-record.ts";

/** The kind of key that the finding has of a route that answers with an error. */
export const ROUTE_KEY = "route";

export function isRouteFinding({ key }: Finding): boolean {
  return key.startsWith(`${ROUTE_KEY}:`);
}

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

/** That the base fails in the same way spares the fix rounds. It does not make up for the page that nobody saw. */
export function unseenRoutes({ findings }: StageRecord): Reason | undefined {
  const isBlank = ({ rule }: Finding): boolean => rule === "blank-page";
  const old = findings.filter((found) => found.status === "preexisting" && (isRouteFinding(found) || isBlank(found)));
  const last = old.at(-1);
  if (!last) return undefined;
  const message = old
    .map((found) => (isBlank(found) ? `The route ${found.location.route} comes up blank` : found.title))
    .map((fact) => `${fact}, as it does on the base, and was not reviewed.`)
    .join(" ");
  const [remedy, log] = isBlank(last) ? [statusRemedy(500), last.problem] : [last.remedy, last.evidence];
  return { code: "route-failed", message, remedy, log };
}
