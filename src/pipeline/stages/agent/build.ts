import type { Part } from "../../../agent/agent.ts";
import type { Profile } from "../../../config/config.ts";
import { buildAnswer } from "../../agents/answers.ts";
import type { Uses } from "../../context.ts";
import { guardedEdit } from "../../git/guarded-edit.ts";

export interface Assignment {
  profile: Profile;
  /** The prompt's template. */
  template: string;
  /** What the stage is shown to be doing. */
  activity: string;
  /** The commit's Conventional Commits type. */
  type: string;
  pictures?: Part[];
}

/** Has a writer do a stage's first piece of work, and commits it. */
export function build(
  context: Uses<"definition" | "run" | "report" | "briefing" | "agents" | "tree">,
  { profile, template, activity, type, pictures }: Assignment,
): Promise<void> {
  const { definition, run, report, briefing, tree } = context;
  const [{ record }, { stage }] = [run, report];
  return tree.write(async (writer) => {
    report.activity(activity);
    const before = await writer.snapshot();
    const unfinished = record.commits.findLast((commit) => commit.stage === stage.name && !commit.round)?.sha;
    const prompt = await briefing.prompt(template, {
      assignment: definition.when && record.plan?.[definition.when],
      unfinished,
      subjects: await writer.recentSubjects(),
      bug: run.bug(),
      diff: await briefing.diff(),
    });
    const question = { profile, prompt, pictures, answer: buildAnswer };
    const { answer, testChanges, undo } = await guardedEdit(context, writer, question, { keepsUnfinished: true });
    const subject = answer.commit_subject.trim() || record.plan?.title || record.task.title;
    const commit = await writer.commit(stage, before, { subject, type }).catch(async (error: unknown) => {
      await undo();
      throw error;
    });
    stage.built = true;
    stage.summary = answer.summary;
    run.addTestChanges(testChanges);
    for (const { id, text, declined } of answer.replies) {
      run.reply({ id, text, commit: declined ? undefined : (commit ?? unfinished) });
    }
    await run.checkpoint();
  });
}
