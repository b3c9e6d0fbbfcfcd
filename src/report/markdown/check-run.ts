import { hasEnded, type RunRecord, type RunStatus } from "../../core/run-record.ts";
import type { CheckState, Conclusion } from "../../github/checks.ts";
import { shorten } from "../format.ts";
import { criteriaToTry } from "../summary/criteria.ts";
import { summaryOf } from "../summary/summary.ts";
import { blockers, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { link } from "./elements.ts";
import { inline, plainTitle } from "./escape.ts";
import { fit } from "./fit.ts";
import { causes } from "./summary.ts";

/** A check without a conclusion is in progress. */
const CONCLUSIONS: Readonly<Partial<Record<RunStatus, Conclusion>>> = {
  waiting: "action_required",
  success: "success",
  unchanged: "neutral",
  partial: "action_required",
  failed: "failure",
  cancelled: "cancelled",
};

export function checkRun(record: RunRecord, view: RunView): Pick<CheckState, "conclusion" | "title" | "summary"> {
  const timedOut = hasEnded(record.status) && record.reason?.code === "time-limit";
  const conclusion = timedOut ? "timed_out" : CONCLUSIONS[record.status];
  const headline = shorten(verdict(record), 200);
  const { description, statusComment, runPage } = view.links;
  const left = [...blockers(record), ...criteriaToTry(record)].map(({ id }) => id);
  const summary = fit(
    view,
    (write) => [
      `**${inline(headline)}**`,
      inline(summaryOf(record).headline),
      ...causes(record, write),
      left.length && `Left for a person: ${write.each(left, (id) => write.line(id)).join(", ")}.`,
      `The ${description ? link("description", description) : link("status comment", statusComment)} has the evidence.`,
    ],
    runPage && link("Run page", runPage),
  );
  return { conclusion, title: shorten(plainTitle(headline), 255), summary };
}
