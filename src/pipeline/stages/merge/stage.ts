import { Fault } from "../../../core/fault.ts";
import { hasConflictMarkers } from "../../../workspace/commit-checks.ts";
import { protectedBy } from "../../../workspace/withhold.ts";
import type { Changes } from "../../../workspace/workspace.ts";
import { buildAnswer } from "../../agents/answers.ts";
import { adoptEarlierChecks, checkAsBefore } from "../../checks/earlier-checks.ts";
import type { StageContext, StageWork } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { type Consent, type Edit, guardedEdit } from "../../git/guarded-edit.ts";
import { findWeakenings } from "../../git/weakening.ts";
import type { WorkTree } from "../../git/work-tree.ts";
import type { Writer } from "../../git/writer.ts";
import type { RunState } from "../../run/state.ts";

/** Merges the base branch in, and has an agent resolve the conflicts. */
export const work: StageWork = {
  async skip({ run, report, tree }) {
    if (!run.record.mayCommit) return "This run cannot commit.";
    const upToDate = !report.stage.built && (await tree.history.isAncestor(await tree.baseBranchTip(), tree.head()));
    return upToDate ? `The branch already has all of ${run.record.git.baseBranch}.` : undefined;
  },

  async perform(context) {
    if (!context.report.stage.built) await context.tree.write((writer) => merge(context, writer));
    await checkAndFix(context, checkAsBefore);
  },

  measure: checkAsBefore,
};

async function merge(context: StageContext, writer: Writer): Promise<void> {
  const { run, report, tree, testbeds } = context;
  const { baseBranch } = run.record.git;
  const tip = await tree.baseBranchTip();
  await testbeds.head.installer.install();
  await adoptEarlierChecks(context);
  if (await tree.history.isAncestor(tip, tree.head())) {
    // A person merged the base between a failed attempt and the resume.
    Object.assign(report.stage, { built: true, summary: `The branch already has all of ${baseBranch}.` });
    return;
  }
  report.activity(`merging ${baseBranch}`);
  let summary = `Merged ${baseBranch} without conflicts.`;
  await writer.merge(report.stage, tip, async (conflicts, commit) => {
    const before = await writer.snapshot();
    const { answer, testChanges, setAside } = await resolve(context, writer, conflicts);
    await commit(await writer.collect(before)).catch(async (error: unknown) => {
      await setAside();
      throw error;
    });
    summary = `Merged ${baseBranch}, with conflicts in ${conflicts.join(", ")}. ${answer.summary}`;
    run.addTestChanges(testChanges);
  });
  report.stage.summary = summary;
  await run.checkpoint();
}

/** Has an agent resolve the conflicts in the tree. */
async function resolve(context: StageContext, writer: Writer, conflicts: string[]): Promise<Edit<{ summary: string }>> {
  const { definition, run, report, briefing, tree } = context;
  report.activity(`resolving conflicts in ${conflicts.length === 1 ? conflicts[0] : `${conflicts.length} files`}`);
  requireUnprotected(run, conflicts);
  const question = {
    profile: run.profile(definition.role ?? "implementer"),
    prompt: await briefing.prompt("merge", { conflicts, baseBranch: run.record.git.baseBranch }),
    answer: buildAnswer,
    verify: () => unresolved(tree, conflicts),
  };
  return guardedEdit(context, writer, question, { jobs: ["merge"], consent });
}

/** An agent's resolution of a protected file could not be committed, so no agent is paid to try. */
function requireUnprotected({ config, record }: RunState, conflicts: readonly string[]): void {
  const held = conflicts.filter(protectedBy(config.settings.protectedPaths));
  if (held.length === 0) return;
  const { baseBranch, branch } = record.git;
  const message = `${baseBranch} conflicts with this branch in ${held.join(", ")}, which Orchestrate may not change.`;
  throw new Fault("protected-conflict", message, `Merge ${baseBranch} into ${branch} yourself.`);
}

async function unresolved(tree: WorkTree, conflicts: readonly string[]): Promise<string | undefined> {
  const state = await tree.state();
  const marked: string[] = [];
  for (const path of conflicts) if (hasConflictMarkers(await tree.history.readFile(state, path))) marked.push(path);
  return marked.length > 0 ? `Conflict markers are still in ${marked.join(", ")}.` : undefined;
}

/** Choosing a side may change what a test expects, and that is listed. Switching a check off is never a resolution. */
function consent({ files }: Changes): Consent {
  const weakenings = findWeakenings(files);
  const found = weakenings.find(({ switchesOff }) => switchesOff);
  const reason = "Decided while resolving a conflict.";
  return {
    testChanges: weakenings.map(({ file, change }) => ({ file, change, reason })),
    refusal: found && `In ${found.file} your resolution ${found.change}. Undo that.`,
  };
}
