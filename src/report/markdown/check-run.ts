import type { RunRecord, RunStatus } from "../../core/run-record.ts";
import { shorten } from "../format.ts";
import { criteriaToTry } from "../summary/criteria.ts";
import { summaryOf } from "../summary/summary.ts";
import { blockers, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { link } from "./elements.ts";
import { inline, plainTitle } from "./escape.ts";
import { fit } from "./fit.ts";
import { causes } from "./summary.ts";

export interface CheckRun {
  status: "queued" | "in_progress" | "completed";
  conclusion?: "success" | "failure" | "neutral" | "cancelled" | "timed_out" | "action_required";
  title: string;
  summary: string;
}

const STATES: Readonly<Record<RunStatus, Pick<CheckRun, "status" | "conclusion">>> = {
  queued: { status: "queued" },
  running: { status: "in_progress" },
  waiting: { status: "completed", conclusion: "action_required" },
  success: { status: "completed", conclusion: "success" },
  unchanged: { status: "completed", conclusion: "neutral" },
  partial: { status: "completed", conclusion: "action_required" },
  failed: { status: "completed", conclusion: "failure" },
  cancelled: { status: "completed", conclusion: "cancelled" },
};

export function checkRun(record: RunRecord, view: RunView): CheckRun {
  const state = STATES[record.status];
  const timedOut = state.conclusion && record.reason?.code === "time-limit";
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
  return { ...state, ...(timedOut && { conclusion: "timed_out" }), title: shorten(plainTitle(headline), 255), summary };
}
