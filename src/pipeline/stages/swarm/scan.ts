import pLimit from "p-limit";
import { Fault } from "../../../core/fault.ts";
import { type Finding, keyOf } from "../../../core/finding.ts";
import type { Scope, Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { DIFF_CHARACTERS, describeDiff, listOf } from "../../agents/briefing.ts";
import { isAgentFault } from "../../agents/question.ts";
import type { Uses } from "../../context.ts";
import { type Charge, leadAnswer, scanAnswer } from "./answers.ts";
import { isRepeatOf, isSameFault, mergeInto, substantiate } from "./evidence.ts";
import { completeScopes, newScope, partsOf, unreadFiles } from "./scopes.ts";

/** Has the lead divide these files among the scanners. */
export async function assignScopes(
  { run, report, briefing, agents }: Uses<"run" | "report" | "briefing" | "agents">,
  files: readonly FileDiff[],
  before: readonly Scope[],
): Promise<Scope[]> {
  const { scanners } = run.config.settings.swarm;
  report.activity("assigning scopes");
  const sizes = files.map(({ path, additions, deletions }) => `${path} (+${additions} -${deletions})`);
  const values = { scanners, files: listOf(sizes, "\n") };
  const { scopes } = await agents.ask({
    profile: run.profile("team-lead"),
    prompt: await briefing.afterChange({ diff: describeDiff(files) }, "swarm-scopes", values),
    answer: leadAnswer,
    verify({ scopes: { length } }) {
      if (length === 0) return "Give at least one scope in `scopes`.";
      return length > scanners ? `There are only ${scanners} scanners.` : undefined;
    },
  });
  return completeScopes(scopes, files, before);
}

/** Runs the pending scopes, then those that were skipped once more. */
export async function scan(
  context: Uses<"run" | "report" | "briefing" | "agents" | "tree">,
  swarm: Swarm,
  files: readonly FileDiff[],
): Promise<void> {
  const first = swarm.scopes.filter(({ status }) => status === "pending");
  await runScanners(context, swarm, first, files);
  const skipped = first.filter(({ status }) => status === "scanner_skipped");
  const again = skipped.map((scope, index) => newScope(scope, swarm.scopes.length + index + 1));
  swarm.scopes.push(...again);
  await runScanners(context, swarm, again, files);

  // After a resume, the diff also holds the files of the fixes, which the lead has ruled on.
  const stillUnread = new Set([...unreadFiles(swarm.scopes, files), ...(swarm.unreadableFiles ?? [])]);
  swarm.unreadFiles = swarm.unreadFiles.filter((path) => stillUnread.has(path));
  if (!swarm.scopes.some(({ status }) => status === "answered")) {
    const message = `No scanner answered. The last one: ${swarm.scopes.at(-1)?.reason}`;
    throw new Fault("no-scanner-answered", message, "Resume, or raise `swarm.scanner_timeout_seconds`.");
  }
}

async function runScanners(
  context: Uses<"run" | "report" | "briefing" | "agents" | "tree">,
  swarm: Swarm,
  scopes: Scope[],
  files: readonly FileDiff[],
): Promise<void> {
  const { run, report } = context;
  if (scopes.length === 0) return;
  report.activity(scopes.length === 1 ? "1 scanner is reading" : `${scopes.length} scanners are reading`);
  const limit = pLimit(run.config.settings.swarm.scanners);
  // A cache entry can be read only once the reply that writes it has begun, so the others wait for the first. Hard
  // scopes go to another model, which has a cache of its own.
  const warm = new Map<boolean, Promise<void>>();
  const scan = async (scope: Scope): Promise<Charge[]> => {
    let cached = (): void => undefined;
    const streaming = new Promise<void>((resolve) => {
      cached = resolve;
    });
    if (warm.has(scope.hard)) await warm.get(scope.hard);
    else warm.set(scope.hard, streaming);
    return runScanner(context, scope, files, cached).finally(cached);
  };
  const outcomes = await Promise.allSettled(scopes.map((scope) => limit(scan, scope)));
  // In the order of the scopes, so that ids do not depend on who was quickest.
  for (const [index, scope] of scopes.entries()) {
    const outcome = outcomes[index];
    if (outcome?.status === "fulfilled") await admit(context, swarm, scope, outcome.value);
    else if (isAgentFault(outcome?.reason))
      Object.assign(scope, { status: "scanner_skipped", reason: outcome.reason.message });
  }
  for (const outcome of outcomes)
    if (outcome.status === "rejected" && !isAgentFault(outcome.reason)) throw outcome.reason;
}

async function runScanner(
  { run, briefing, agents }: Uses<"run" | "briefing" | "agents">,
  scope: Scope,
  files: readonly FileDiff[],
  onStreaming: () => void,
): Promise<Charge[]> {
  const profile = run.profile("scanner");
  const whole = files.reduce((sum, file) => sum + file.patch.length, 0) <= DIFF_CHARACTERS;
  const own = files
    .filter(({ path }) => scope.files.includes(path))
    .map((file) => (scope.part ? { ...file, patch: partsOf(file.patch)[scope.part.index] ?? "" } : file));
  const known = run.record.earlierFindings.map(({ title, location }) => `${location.file}: ${title}`);
  const values = { ...scope, files: listOf(scope.files), diff: !whole && describeDiff(own) };
  const prompt = await briefing.afterChange({ diff: whole && describeDiff(files), known }, "swarm-scan", values);
  const { findings } = await agents.ask({
    profile: scope.hard ? { ...profile, model: "opus" } : profile,
    label: scope.scanner,
    about: scope.files,
    takesLessons: true,
    prompt,
    answer: scanAnswer,
    timeLimitMs: run.config.settings.swarm.scannerTimeoutSeconds * 1000,
    onStreaming,
  });
  return findings;
}

async function admit(
  context: Uses<"run" | "report" | "tree">,
  swarm: Swarm,
  scope: Scope,
  charges: readonly Charge[],
): Promise<void> {
  await admitCharges(context, swarm, scope.scanner, charges);
  scope.status = "answered";
  scope.found = charges.length;
}

/** Turns charges into findings, but for those that quote no real code, repeat another, or were raised in an earlier run. */
export async function admitCharges(
  { run, report, tree }: Uses<"run" | "report" | "tree">,
  swarm: Swarm,
  by: string,
  charges: readonly Charge[],
): Promise<Finding[]> {
  const added: Finding[] = [];
  for (const charge of report.withinLimit(charges)) {
    const draft = await substantiate(tree, charge, by, report.defaultFixer());
    const duplicate =
      draft && report.stage.findings.find((other) => other.status !== "fixed" && isSameFault(other, draft));
    if (!draft) swarm.unfounded += 1;
    else if (duplicate) {
      mergeInto(duplicate, draft);
      swarm.merged += 1;
    } else if (
      run.record.waivers.some(({ key }) => key === draft.key) ||
      run.record.earlierFindings.some((earlier) => earlier.key === draft.key || isRepeatOf(earlier, draft))
    ) {
      report.note("Findings that an earlier review raised were not raised again.");
    } else {
      const taken = report.stage.findings.some(({ key }) => key === draft.key);
      added.push(report.add(taken ? { ...draft, key: keyOf("code", draft.key, draft.title) } : draft));
    }
  }
  return added;
}
