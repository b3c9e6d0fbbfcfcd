import type { Usage } from "../core/budget.ts";
import { type RunRecord, stageUsage } from "../core/run-record.ts";
import type { Plan } from "../core/task.ts";

/** Each builder's part of the plan, under its title. */
export function plannedWork(plan: Plan | undefined): [title: string, text: string | undefined][] {
  return Object.entries({ Backend: plan?.backend, Frontend: plan?.frontend, "Other work": plan?.other });
}

/** The stages that called a model. */
export function usageByStage({ stages }: RunRecord): { name: string; usage: Usage }[] {
  return stages.map((stage) => ({ name: stage.name, usage: stageUsage(stage) })).filter(({ usage }) => usage.calls > 0);
}
