import type { z } from "zod";
import type { Part } from "../../../agent/agent.ts";
import type { Profile } from "../../../config/config.ts";
import type { buildAnswer } from "../../agents/answers.ts";
import type { Uses } from "../../context.ts";
import { guardedEdit } from "../../git/guarded-edit.ts";

type Built = z.infer<typeof buildAnswer>;

export interface Assignment<Answer extends Built> {
  profile: Profile;
  /** The prompt's template. */
  template: string;
  values?: object;
  answer: z.ZodType<Answer>;
  /** Called with the answer once the work is committed, before the checkpoint. */
  onAnswer?(answer: Answer): void;
  /** What the stage is shown to be doing. */
  activity: string;
  /** The commit's Conventional Commits type. */
  type: string;
  pictures?: Part[];
  /** Continues the stage's earlier conversation, which the template knows as `resumed`, and keeps this one. */
  resumable?: boolean;
  /** Gives what writers have said since the last model call. */
  news?: () => Promise<string[]>;
}

/** Has a writer do a piece of work that is not a fix, and commits it. */
export function build<Answer extends Built>(
  context: Uses<"definition" | "run" | "report" | "briefing" | "agents" | "tree" | "blobs">,
  {
    profile,
    template,
    values,
    answer: schema,
    onAnswer,
    activity,
    type,
    pictures,
    resumable,
    news,
  }: Assignment<Answer>,
): Promise<void> {
  const { definition, run, report, briefing, tree } = context;
  const [{ record }, { stage }] = [run, report];
  return tree.write(async (writer) => {
    report.activity(activity);
    const before = await writer.snapshot();
    const earlier = record.commits.findLast((commit) => commit.stage === stage.name && !commit.round);
    const unfinished = stage.built ? undefined : earlier?.sha;
    const prompt = await briefing.prompt(template, {
      assignment: definition.when && record.plan?.[definition.when],
      unfinished,
      resumed: resumable && stage.conversations[profile.name] !== undefined,
      subjects: await writer.recentSubjects(),
      bug: run.bug(),
      diff: await briefing.diff(),
      ...values,
    });
    const question = { profile, prompt, pictures, resumable, news, answer: schema };
    const { answer, testChanges, setAside } = await guardedEdit(context, writer, question, {
      jobs: [template],
      commitsAtLimit: true,
    });
    const subject = answer.commit_subject.trim() || record.plan?.title || record.task.title;
    const commit = await writer.commit(stage, before, { subject, type }).catch(async (error: unknown) => {
      await setAside();
      throw error;
    });
    stage.built = true;
    stage.summary = answer.summary;
    run.addTestChanges(testChanges);
    for (const { id, text, declined } of answer.replies) {
      run.reply({ id, text, commit: declined ? undefined : (commit ?? unfinished) });
    }
    onAnswer?.(answer);
    await run.checkpoint();
  });
}
