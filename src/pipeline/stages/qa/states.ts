import { PassThrough } from "node:stream";
import { Fault } from "../../../core/fault.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import { type BrowserStep, type View, viewName } from "../../../core/step.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import type { StageContext } from "../../context.ts";
import { inspectAhead, measureViews, meetSpare, reportMeasured, withBase } from "../ui-review/measure.ts";
import { showsOnPages } from "../ui-review/routes.ts";
import { pictureFindings } from "../ui-review/screenshots.ts";
import { Viewer, type ViewToOpen, viewsOf } from "../ui-review/views.ts";

/** The actions of a view, which are what its state depends on. */
const actionsOf = ({ route, steps }: View): string =>
  JSON.stringify([route, steps.filter(({ action }) => action !== "expect")]);

/** One view for each run of assertions in a criterion's steps. */
export function statesOf({ steps, status }: CriterionResult, number: number): ViewToOpen[] {
  return steps.flatMap((step, index) => {
    if (step.action !== "expect" || steps[index + 1]?.action === "expect") return [];
    const before = steps.slice(0, index + 1);
    // Assertions wait for the state. Those of a failed criterion may never hold, and would end the view early.
    const all = before.filter(
      (it): it is BrowserStep => it.action !== "command" && (it.action !== "expect" || status === "passed"),
    );
    const opened = all.findLastIndex(({ action }) => action === "open");
    const open = all[opened];
    if (open?.action !== "open") return [];
    const earlier = all.slice(0, opened);
    const needsEarlier = earlier.some(({ action }) => !/^(open|expect|hover|resize)$/.test(action));
    const size = earlier.filter(({ action }) => action === "resize").slice(-1);
    const own = needsEarlier ? all : [...(open.intercept ? [open] : []), ...size, ...all.slice(opened + 1)];
    const commands = before.filter((it) => it.action === "command");
    const isPlain = commands.length === 0 && own.every(({ action }) => action === "expect" || action === "resize");
    const route = `/${open.path.replace(/^(https?:\/\/[^/]*)?\/*/, "")}`;
    const name = `criterion ${number} at step ${index + 1}`;
    return { name, route, steps: isPlain ? [] : own, ...(commands.length > 0 && { commands }) };
  });
}

/** Every distinct state in which QA asserts something, unless a UI review of this run measures it already. */
function distinctStates(context: StageContext): ViewToOpen[] {
  const { run, report } = context;
  if (!showsOnPages(run)) return [];
  const reviews = run.record.stages.filter(({ kind, screenshots }) => kind === "ui-review" && screenshots.length > 0);
  const known = new Set(reviews.flatMap((stage) => viewsOf(context, stage)).map(actionsOf));
  return report.stage.criteria
    .flatMap((criterion, index) => statesOf(criterion, index + 1))
    .filter((view) => view.commands || known.size < known.add(actionsOf(view)).size);
}

/** Has the spare testbed inspect the states that are recorded so far, with one start of its app for all of them. */
export class EarlyStates {
  readonly #context: StageContext;
  #views: PassThrough | undefined;

  constructor(context: StageContext) {
    this.#context = context;
  }

  update(): this {
    for (const view of distinctStates(this.#context).slice(0, LIMITS.qaStates)) {
      if (!this.#views) {
        this.#views = new PassThrough({ objectMode: true });
        inspectAhead(this.#context, this.#views.iterator());
      }
      this.#views.write(view);
    }
    return this;
  }

  end(): void {
    this.#views?.end();
  }
}

export async function measureStates(context: StageContext, lease: AppLease): Promise<void> {
  const { run, report, testbeds } = context;
  if (!showsOnPages(run)) return;
  const distinct = distinctStates(context);
  const cut = distinct.slice(LIMITS.qaStates).map(viewName);
  if (cut.length > 0) report.note(`Over the limit of ${LIMITS.qaStates} states, and not measured: ${cut.join("; ")}.`);
  const views = distinct.slice(0, LIMITS.qaStates);
  // A fault is fixed only by measuring its state again, even if QA's steps no longer pass through that state.
  for (const { rule, location } of report.openFindings()) {
    const view = location.view ?? { route: location.route ?? "/", steps: [] };
    if (rule && !views.some((other) => viewName(other) === viewName(view))) views.push(view);
  }
  if (views.length === 0) return;

  const fixAgent = context.definition.fixAgent ?? "frontend";
  const viewer = new Viewer(testbeds.head, lease);
  // QA may visit a login page on purpose, and its own assertions report a page that hangs.
  const skips = (view: ViewToOpen, error: unknown): boolean => {
    if (!(error instanceof Fault) || !/^(login-wall|page-unreachable)$/.test(error.code)) return false;
    report.note(`${viewName(view)} was not measured. ${error.message}`);
    return true;
  };
  await meetSpare(context, viewer, views);
  const results = await withBase(context, (onBase) => measureViews(context, viewer, onBase, views, skips));
  const pages = results.filter(({ hasPage }) => hasPage);
  for (const draft of pages.flatMap(({ drafts }) => drafts)) draft.fixAgent = fixAgent;
  reportMeasured(context, pages);
  await pictureFindings(context, viewer, views);
}
