import type { Finding } from "../../core/finding.ts";
import type { Reason, StageRecord } from "../../core/stage-record.ts";
import { statusRemedy } from "../../testbed/route-fault.ts";

/** The prefix of the key of a finding about a route that answers with an error. */
export const ROUTE_KEY = "route";

export function isRouteFinding({ key }: Finding): boolean {
  return key.startsWith(`${ROUTE_KEY}:`);
}

/** A route that fails on the base too costs no fix round, but nobody saw its page, so the stage has not passed. */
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
