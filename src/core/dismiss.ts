import { type Criterion, unprovedKey } from "./criteria.ts";
import { allFindings, type RunRecord, type Waiver } from "./run-record.ts";
import { CRITERIA_UNPROVED, openCriteria } from "./verdict.ts";

/** Something that a person can waive by its id. */
export interface Dismissable extends Pick<Waiver, "key" | "output"> {
  id: string;
  title: string;
  isOpen: boolean;
  file?: string;
}

/** The open criteria of the last run that built a plan and checked it. A trivial follow-up proves none of them. */
export function criteriaLeftBy(runs: readonly RunRecord[]): Criterion[] {
  const wasChecked = ({ stages, reason }: RunRecord): boolean =>
    reason?.code === CRITERIA_UNPROVED || stages.some(({ criteria }) => criteria.length > 0);
  const last = runs.findLast((run) => run.plan?.size === "normal" && wasChecked(run));
  return last ? openCriteria(last) : [];
}

/** The findings of a thread's runs, and the criteria that its last plan left for a person to check. Oldest run first. */
export function dismissables(runs: readonly RunRecord[]): Map<string, Dismissable> {
  const findings = runs.flatMap((record) => [...record.earlierFindings, ...allFindings(record)]);
  const all: Dismissable[] = [
    ...findings.map(({ id, key, title, status, evidence, location: { file } }) => {
      const output = key.startsWith("command:") ? evidence : undefined;
      return { id, key, title, isOpen: status === "open", output, file };
    }),
    ...criteriaLeftBy(runs).map(({ id, text }) => ({
      id,
      key: unprovedKey(text),
      title: text,
      isOpen: true,
    })),
  ];
  return new Map(all.map((one) => [one.id, one]));
}
