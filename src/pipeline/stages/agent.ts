import { ask, profileOf } from "../agents/agents.ts";
import { buildAnswer, reportAnswer } from "../agents/answers.ts";
import { brief, describeDiff, taskPictures } from "../agents/briefing.ts";
import { repositoryChecks, runChecks } from "../checks/commands.ts";
import { adoptEarlierChecks, measureEarlierRoutes, replayAdoptedSteps } from "../checks/earlier-checks.ts";
import { announce, changeOf, note, type StageRun, type StageWork } from "../context.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { commitSince, recentSubjects } from "../git/commit.ts";
import { keepUnfinished } from "../git/unfinished.ts";
import { guardedWrite } from "../git/writer.ts";

/** The most that a change may touch and still skip the reviews. */
const TRIVIAL = { files: 3, lines: 12 };

/** A role with a prompt. A writer's work is committed and checked; a reader's result is its summary. */
export const agentStage: StageWork = {
  skip({ run, definition: { when } }) {
    const { plan } = run.record;
    if (!when || !plan || plan[when]) return undefined;
    return when === "other" ? "The plan has no other work." : `The plan has no ${when} work.`;
  },

  async perform(at) {
    const { run, stage, definition } = at;
    const profile = profileOf(run, definition.role ?? "implementer");
    if (!profile.writer || !run.record.mayCommit) return run.lock.read(() => report(at));
    if (run.record.plan?.size === "trivial" && !stage.built && !committed(at))
      await run.lock.read(() => adoptEarlierChecks(at));
    if (!stage.built) await run.lock.write(() => build(at, profile.name, "build"));
    await compareSize(at);
    if (committed(at)) await checkAndFix(at, checkBuild);
    // Fix rounds add to the change.
    await compareSize(at);
  },

  measure: async (at) => (committed(at) ? checkBuild(at) : undefined),
};

function committed({ run, stage }: StageRun): boolean {
  return run.record.commits.some((commit) => commit.stage === stage.name);
}

async function report(at: StageRun): Promise<void> {
  const { run, stage, definition } = at;
  announce(at, "working");
  const { summary } = await ask(at, {
    profile: profileOf(run, definition.role ?? "researcher"),
    prompt: await brief(at, "report", { diff: describeDiff(await changeOf(run)) }),
    pictures: await taskPictures(run),
    answer: reportAnswer,
  });
  stage.summary = summary;
  stage.commit = run.workspace.head();
}

/** A writer's first piece of work in a stage, and its commit. The caller holds the lock on the tree. */
export async function build(at: StageRun, role: string, template: string, values: object = {}): Promise<void> {
  const { run, stage, definition } = at;
  const { record } = run;
  const isTests = stage.kind === "tests";
  announce(at, isTests ? "writing tests" : "building");
  await run.testbed.install();
  const before = await run.workspace.snapshot();
  const unfinished = record.commits.findLast((commit) => commit.stage === stage.name && !commit.round)?.sha;
  const question = {
    profile: profileOf(run, role),
    prompt: await brief(at, template, {
      assignment: definition.when && record.plan?.[definition.when],
      unfinished,
      subjects: await recentSubjects(run),
      bug: record.stages.find((other) => other.reproduction?.status === "proved")?.reproduction,
      diff: describeDiff(await changeOf(run)),
      ...values,
    }),
    pictures: isTests ? [] : await taskPictures(run),
    answer: buildAnswer,
  };
  const { answer, testChanges, undo } = await guardedWrite(at, question, (error) => keepUnfinished(at, before, error));
  const subject = answer.commit_subject.trim() || record.plan?.title || record.task.title;
  const type = isTests ? "test" : { feature: "feat", bug: "fix", chore: "chore" }[record.plan?.kind ?? "feature"];
  const commit = await commitSince(at, before, { subject, type }).catch(async (error: unknown) => {
    await undo();
    throw error;
  });
  stage.built = true;
  stage.summary = answer.summary;
  record.testChanges.push(...testChanges);
  for (const reply of answer.replies.filter(({ id }) => record.task.feedback.some((thread) => thread.id === id))) {
    record.replies = [
      ...record.replies.filter(({ id }) => id !== reply.id),
      { id: reply.id, text: reply.text, commit: reply.declined ? undefined : (commit ?? unfinished) },
    ];
  }
  await run.checkpoint();
}

async function compareSize({ run }: StageRun): Promise<void> {
  const { plan, git } = run.record;
  if (plan?.size !== "trivial" || !git.start) return;
  const files = await run.repository.diff(git.start, run.workspace.head());
  const lines = files.reduce((sum, file) => sum + file.additions + file.deletions, 0);
  if (files.length <= TRIVIAL.files && lines <= TRIVIAL.lines && !files.some((file) => file.binary)) return;
  plan.size = "normal";
  note(
    run.record,
    `The plan called this trivial, but it changes ${lines} lines in ${files.length} files, so it gets every stage.`,
  );
}

/** The check command; and the suite too when no tests stage is going to run it. */
async function checkBuild(at: StageRun): Promise<void> {
  const { run } = at;
  const testedLater = run.record.plan?.size !== "trivial" && run.record.stages.some(({ kind }) => kind === "tests");
  const checks = await (testedLater ? repositoryChecks(run, "check") : repositoryChecks(run, "check", "test"));
  if (checks.length === 0) note(at.stage, "The repository has no check command, so none was run.");
  await runChecks(at, checks);
  // A trivial follow-up gets no UI review and no QA of its own.
  if (run.record.plan?.size === "trivial") await measureEarlierRoutes(at);
  await replayAdoptedSteps(at);
}
