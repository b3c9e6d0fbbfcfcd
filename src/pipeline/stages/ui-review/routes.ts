import { LIMITS } from "../../../core/limits.ts";
import { isInPageFolder, isPageFile, isTestFile } from "../../../toolchain/files.ts";
import type { Uses } from "../../context.ts";
import type { RunState } from "../../run/state.ts";

/** Whether the change has something to see, by the plan's word or by the files that it touches. */
export function showsOnPages(run: RunState): boolean {
  const { record, config } = run;
  const planned = record.plan !== undefined && record.plan.routes.length > 0;
  // With no plan to ask, the settings' routes and the usual folders for a page's scripts count too.
  const likely =
    !record.plan && (config.settings.app.routes.length > 0 || record.files.some(({ path }) => isInPageFolder(path)));
  return planned || likely || changesFrontend(run);
}

/** Whether the change is to the pages themselves, and not only to what they are served. */
export function changesFrontend({ record }: RunState): boolean {
  return record.plan?.frontend !== undefined || record.files.some(({ path }) => isPageFile(path) && !isTestFile(path));
}

export function routesOf({ run, report }: Uses<"run" | "report">): string[] {
  const { plan, earlierChecks } = run.record;
  const routes = [
    ...new Set([...(plan?.routes ?? []), ...(earlierChecks?.routes ?? []), ...run.config.settings.app.routes]),
  ];
  const cut = routes.slice(LIMITS.routes);
  if (cut.length > 0) report.note(`Over the limit of ${LIMITS.routes} routes, and not looked at: ${cut.join(", ")}.`);
  return routes.length > 0 ? routes.slice(0, LIMITS.routes) : ["/"];
}
