import pLimit from "p-limit";
import type { Part } from "../../../agent/agent.ts";
import { Fault } from "../../../core/fault.ts";
import type { Finding } from "../../../core/finding.ts";
import type { Scope, Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { ask, isAgentFault, profileOf } from "../../agents/agents.ts";
import { brief, DIFF_CHARACTERS, describeDiff, listOf } from "../../agents/briefing.ts";
import { announce, note, type StageRun } from "../../context.ts";
import { addFinding, defaultFixer, keyOf, withinLimit } from "../../findings/report.ts";
import { type Charge, scanAnswer, scopesAnswer } from "./answers.ts";
import { isRepeatOf, isSameFault, mergeInto, substantiate } from "./evidence.ts";
import { completeScopes, newScope, partsOf, unreadFiles } from "./scopes.ts";

/** Has the lead divide these files among the scanners. */
export async function assignScopes(
  at: StageRun,
  files: readonly FileDiff[],
  before: readonly Scope[],
): Promise<Scope[]> {
  const { scanners } = at.run.config.settings.swarm;
  announce(at, "assigning scopes");
  const sizes = files.map(({ path, additions, deletions }) => `${path} (+${additions} -${deletions})`);
  const { scopes } = await ask(at, {
    profile: profileOf(at.run, "team-lead"),
    prompt: await brief(at, "swarm-scopes", { scanners, files: listOf(sizes, "\n"), diff: describeDiff(files) }),
    answer: scopesAnswer,
    verify: (answer) => (answer.scopes.length > scanners ? `There are only ${scanners} scanners.` : undefined),
  });
  return completeScopes(scopes, files, before);
}

/** Runs the pending scopes, then those that were skipped once more. */
export async function scan(at: StageRun, swarm: Swarm, files: readonly FileDiff[]): Promise<void> {
  const first = swarm.scopes.filter(({ status }) => status === "pending");
  await runScanners(at, swarm, first, files);
  const skipped = first.filter(({ status }) => status === "scanner_skipped");
  const again = skipped.map((scope, index) => newScope(scope, swarm.scopes.length + index + 1));
  swarm.scopes.push(...again);
  await runScanners(at, swarm, again, files);

  // After a resume, the diff also holds the files of the fixes, which the lead has ruled on.
  const awaited = new Set(swarm.unreadFiles);
  swarm.unreadFiles = unreadFiles(swarm.scopes, files).filter((path) => awaited.has(path));
  if (!swarm.scopes.some(({ status }) => status === "answered")) {
    const message = `No scanner answered. The last one: ${swarm.scopes.at(-1)?.reason}`;
    throw new Fault("no-scanner-answered", message, "Resume, or raise `swarm.scanner_timeout_seconds`.");
  }
}

async function runScanners(at: StageRun, swarm: Swarm, scopes: Scope[], files: readonly FileDiff[]): Promise<void> {
  if (scopes.length === 0) return;
  announce(at, scopes.length === 1 ? "1 scanner is reading" : `${scopes.length} scanners are reading`);
  const limit = pLimit(at.run.config.settings.swarm.scanners);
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
    return runScanner(at, scope, files, cached).finally(cached);
  };
  const settled = await Promise.allSettled(scopes.map((scope) => limit(scan, scope)));
  // In the order of the scopes, so that ids do not depend on who was quickest.
  for (const [index, scope] of scopes.entries()) {
    const outcome = settled[index];
    if (outcome?.status === "fulfilled") await admit(at, swarm, scope, outcome.value);
    else if (isAgentFault(outcome?.reason))
      Object.assign(scope, { status: "scanner_skipped", reason: outcome.reason.message });
  }
  for (const outcome of settled)
    if (outcome.status === "rejected" && !isAgentFault(outcome.reason)) throw outcome.reason;
}

async function runScanner(
  at: StageRun,
  scope: Scope,
  files: readonly FileDiff[],
  onStreaming: () => void,
): Promise<Charge[]> {
  const profile = profileOf(at.run, "scanner");
  const whole = files.reduce((sum, file) => sum + file.patch.length, 0) <= DIFF_CHARACTERS;
  const own = files
    .filter(({ path }) => scope.files.includes(path))
    .map((file) => (scope.part ? { ...file, patch: partsOf(file.patch)[scope.part.index] ?? "" } : file));
  const known = at.run.record.earlierFindings.map(({ title, location }) => `${location.file}: ${title}`);
  const prompt: Part[] = [
    {
      type: "text",
      text: await brief(at, "swarm-change", { diff: whole && describeDiff(files), known }),
      shared: true,
    },
    {
      type: "text",
      text: await brief(at, "swarm-scan", { ...scope, files: listOf(scope.files), diff: !whole && describeDiff(own) }),
    },
  ];
  const { findings } = await ask(at, {
    profile: scope.hard ? { ...profile, model: "opus" } : profile,
    label: scope.scanner,
    prompt,
    answer: scanAnswer,
    timeLimitMs: at.run.config.settings.swarm.scannerTimeoutSeconds * 1000,
    onStreaming,
  });
  return findings;
}

async function admit(at: StageRun, swarm: Swarm, scope: Scope, charges: readonly Charge[]): Promise<void> {
  await admitCharges(at, swarm, scope.scanner, charges);
  scope.status = "answered";
  scope.found = charges.length;
}

/** Turns charges into findings, but for those that quote no real code, repeat another, or were raised in an earlier run. */
export async function admitCharges(
  at: StageRun,
  swarm: Swarm,
  by: string,
  charges: readonly Charge[],
): Promise<Finding[]> {
  const { run, stage } = at;
  const added: Finding[] = [];
  for (const charge of withinLimit(at, charges)) {
    const draft = await substantiate(run, charge, by, defaultFixer(at));
    const twin = draft && stage.findings.find((other) => other.status !== "fixed" && isSameFault(other, draft));
    if (!draft) swarm.unfounded += 1;
    else if (twin) {
      mergeInto(twin, draft);
      swarm.merged += 1;
    } else if (
      run.record.waivers.some(({ key }) => key === draft.key) ||
      run.record.earlierFindings.some((earlier) => earlier.key === draft.key || isRepeatOf(earlier, draft))
    ) {
      note(stage, "Findings that an earlier review raised were not raised again.");
    } else {
      const taken = stage.findings.some(({ key }) => key === draft.key);
      added.push(addFinding(at, taken ? { ...draft, key: keyOf("code", draft.key, draft.title) } : draft));
    }
  }
  return added;
}
