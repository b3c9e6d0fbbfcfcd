import { Fault } from "../../core/fault.ts";
import { hasConflictMarkers } from "../../workspace/commit-checks.ts";
import { protectedBy } from "../../workspace/withhold.ts";
import { ask, profileOf } from "../agents/agents.ts";
import { buildAnswer } from "../agents/answers.ts";
import { brief } from "../agents/briefing.ts";
import { repositoryChecks, runChecks } from "../checks/commands.ts";
import { adoptEarlierChecks, repeatEarlierChecks } from "../checks/earlier-checks.ts";
import { announce, type Run, type StageRun, type StageWork } from "../context.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { requireBranch } from "../git/branch-tip.ts";
import { commitMessage, recordCommit } from "../git/commit.ts";
import { findWeakenings } from "../git/weakening.ts";
import { collectChanges } from "../git/writer.ts";

/** Merges the base branch in, and has an agent resolve the conflicts. */
export const mergeStage: StageWork = {
  async skip({ run, stage }) {
    if (!run.record.mayCommit) return "This run cannot commit.";
    const upToDate = !stage.built && (await run.repository.isAncestor(await baseTip(run), run.workspace.head()));
    return upToDate ? `The branch already has all of ${run.record.git.baseBranch}.` : undefined;
  },

  async perform(at) {
    if (!at.stage.built) await at.run.lock.write(() => merge(at));
    await checkAndFix(at, checkAsBefore);
  },

  measure: checkAsBefore,
};

/** The repository's checks, and those that the branch's earlier runs went through. */
export async function checkAsBefore(at: StageRun): Promise<void> {
  await runChecks(at, await repositoryChecks(at.run, "check", "test"));
  await repeatEarlierChecks(at);
}

function baseTip(run: Run): Promise<string> {
  return requireBranch(run.repository, run.record.git.baseBranch);
}

async function merge(at: StageRun): Promise<void> {
  const { run, stage } = at;
  const { git } = run.record;
  const tip = await baseTip(run);
  const subject = `Merge ${git.baseBranch} into ${git.branch}`;
  const message = commitMessage(run, subject);
  await run.testbed.install();
  await adoptEarlierChecks(at);
  if (await run.repository.isAncestor(tip, run.workspace.head())) {
    // A person merged it between a failed attempt and the resume.
    Object.assign(stage, { built: true, summary: `The branch already has all of ${git.baseBranch}.` });
    return;
  }
  announce(at, `merging ${git.baseBranch}`);
  const { conflicts } = await run.workspace.merge(tip, message);
  stage.summary =
    conflicts.length === 0
      ? `Merged ${git.baseBranch} without conflicts.`
      : `Merged ${git.baseBranch}, with conflicts in ${conflicts.join(", ")}. ${await resolve(at, conflicts, message)}`;
  git.base = tip;
  await recordCommit(at, run.workspace.head(), subject);
  await run.checkpoint();
}

/** Completes the merge, and gives the agent's account of it. If that fails, the merge is abandoned. */
async function resolve(at: StageRun, conflicts: string[], message: string): Promise<string> {
  const { run, definition } = at;
  const before = await run.workspace.snapshot();
  announce(at, `resolving conflicts in ${conflicts.length === 1 ? conflicts[0] : `${conflicts.length} files`}`);
  try {
    requireUnprotected(run, conflicts);
    const { summary } = await ask(at, {
      profile: profileOf(run, definition.role ?? "implementer"),
      prompt: await brief(at, "merge", { conflicts, baseBranch: run.record.git.baseBranch }),
      answer: buildAnswer,
      writes: true,
      verify: async () => (await unresolved(run, conflicts)) ?? switchedOff(run, before),
    });
    const changes = await collectChanges(run, before);
    await run.workspace.commit(changes, message);
    const reason = "Decided while resolving a conflict.";
    run.record.testChanges.push(...findWeakenings(changes.files).map(({ file, change }) => ({ file, change, reason })));
    return summary;
  } catch (error) {
    if (!run.signal.aborted) {
      await run.workspace.restore(before);
      await run.workspace.moveTo(run.workspace.head());
    }
    throw error;
  }
}

/** An agent's resolution of such a file could not be committed, so none is paid for. */
function requireUnprotected({ config, record }: Run, conflicts: readonly string[]): void {
  const held = conflicts.filter(protectedBy(config.settings.protectedPaths));
  if (held.length === 0) return;
  const { baseBranch, branch } = record.git;
  const message = `${baseBranch} conflicts with this branch in ${held.join(", ")}, which Orchestrate may not change.`;
  throw new Fault("protected-conflict", message, `Merge ${baseBranch} into ${branch} yourself.`);
}

async function unresolved(run: Run, conflicts: readonly string[]): Promise<string | undefined> {
  const snapshot = await run.workspace.snapshot();
  const marked: string[] = [];
  for (const path of conflicts) {
    if (hasConflictMarkers(await run.repository.readFile(snapshot, path))) marked.push(path);
  }
  return marked.length > 0 ? `Conflict markers are still in ${marked.join(", ")}.` : undefined;
}

/** Choosing a side may change what a test expects, and is listed. Switching a check off is never a resolution. */
async function switchedOff(run: Run, before: string): Promise<string | undefined> {
  const found = findWeakenings((await collectChanges(run, before)).files).find(({ switchesOff }) => switchesOff);
  return found && `In ${found.file} your resolution ${found.change}. Undo that.`;
}
