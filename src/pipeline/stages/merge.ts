import { buildAnswer } from "../answers.ts";
import { ask, profileOf } from "../ask.ts";
import { requireBranch } from "../branch-tip.ts";
import { brief } from "../briefing.ts";
import { repositoryChecks, runChecks } from "../checks/commands.ts";
import { commitMessage, recordCommit } from "../fixing/commit.ts";
import { collectChanges } from "../fixing/guarded-write.ts";
import { announce, type Run, type StageRun, type StageWork } from "../run.ts";
import { checkAndFix } from "../stage-loop.ts";

/** Merges the base branch in, and has an agent resolve the conflicts. */
export const mergeStage: StageWork = {
  async skip({ run, stage }) {
    if (!run.record.mayCommit) return "This run cannot commit.";
    const upToDate = !stage.built && (await run.repository.isAncestor(await baseTip(run), run.workspace.head()));
    return upToDate ? `The branch already has all of ${run.record.git.baseBranch}.` : undefined;
  },

  async perform(at) {
    if (!at.stage.built) await at.run.lock.write(() => merge(at));
    await checkAndFix(at, runAllChecks);
  },

  measure: runAllChecks,
};

export async function runAllChecks(at: StageRun): Promise<void> {
  await runChecks(at, await repositoryChecks(at.run, "check", "test"));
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
  announce(at, `merging ${git.baseBranch}`);
  await run.testbed.install();
  const { conflicts } = await run.workspace.merge(tip, message);
  stage.summary = `Merged ${git.baseBranch} without conflicts.`;
  if (conflicts.length > 0) {
    const before = await run.workspace.snapshot();
    announce(at, `resolving conflicts in ${conflicts.length} files`);
    const answer = await ask(at, {
      profile: profileOf(run, at.definition.role ?? "implementer"),
      prompt: await brief(at, "merge", { conflicts, baseBranch: git.baseBranch }),
      answer: buildAnswer,
      writes: true,
      verify: () => unresolved(run, conflicts),
    });
    await run.workspace.commit(await collectChanges(run, before), message);
    stage.summary = `Merged ${git.baseBranch}, with conflicts in ${conflicts.join(", ")}. ${answer.summary}`;
  }
  git.base = tip;
  await recordCommit(at, run.workspace.head(), subject);
  await run.checkpoint();
}

async function unresolved(run: Run, conflicts: readonly string[]): Promise<string | undefined> {
  for (const path of conflicts) {
    const text = (await run.workspace.tree.readFile(path))?.toString() ?? "";
    if (/^(?:<{7}|>{7}) /m.test(text)) return `${path} still has conflict markers.`;
  }
  return undefined;
}
