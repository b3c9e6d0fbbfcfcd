import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import { hasUnpushedWork, type RunRecord } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { note, type Run } from "../context.ts";
import { tipOf } from "./branch-tip.ts";
import { recordHead } from "./commit.ts";
import { forgetCommits, reopenStages } from "./lost-work.ts";

// The pull request's branch is shared with people. Their commits are always kept, and nothing is ever forced.

const PUSH_ATTEMPTS = 3;

export class PushConflict extends Fault {
  /** Those whose commits were set aside. */
  readonly #stages: readonly StageRecord[];

  constructor(files: readonly string[], stages: readonly StageRecord[]) {
    const message = `Someone pushed changes that conflict with ours in ${files.join(", ")}. Theirs are untouched.`;
    const remedy = "Merge our saved work yourself, or resume to have it redone on top of theirs.";
    super("push-conflict", message, remedy, { reach: "run" });
    this.#stages = stages;
  }

  reopenStages(): void {
    reopenStages(this.#stages, { code: this.code, message: this.message, remedy: this.remedy });
  }
}

/** Takes in what people have pushed, with our unpushed commits on top. The caller holds the lock on the tree. */
export async function takeInPushes(run: Run): Promise<boolean> {
  const { repository, workspace, record } = run;
  const { git } = record;
  const theirs = await repository.fetch(git.sourceRef ?? `refs/heads/${git.branch}`);
  const known = git.pushed ?? git.start ?? workspace.head();
  if (!theirs || theirs === known) return false;
  // Our own push, which a crash kept from being recorded.
  if (record.commits.some(({ sha }) => sha === theirs) && (await repository.isAncestor(known, theirs))) {
    git.pushed = theirs;
    return false;
  }

  const ours = workspace.head();
  if (ours === known || (await repository.isAncestor(ours, theirs))) await workspace.moveTo(theirs);
  else {
    const replay = await workspace.replayOnto(theirs, known);
    if (replay.kind === "conflict") throw await handOver(run, theirs, known, replay.files);
    renameCommits(record, replay.rewritten);
  }
  await follow(run, theirs);
  return true;
}

async function follow(run: Run, theirs: string): Promise<void> {
  const { git } = run.record;
  const tip = await tipOf(run.repository, git.baseBranch);
  git.base = (tip && (await run.repository.mergeBase(tip, run.workspace.head()))) ?? git.base;
  git.pushed = theirs;
  await recordHead(run);
}

function renameCommits(record: RunRecord, rewritten: ReadonlyMap<string, string>): void {
  for (const commit of record.commits) commit.sha = rewritten.get(commit.sha) ?? commit.sha;
  const attempts = record.stages.flatMap((stage) => stage.findings.flatMap((finding) => finding.attempts));
  for (const named of [...record.stages.flatMap((stage) => stage.rounds), ...attempts, ...record.replies]) {
    named.commit &&= rewritten.get(named.commit) ?? named.commit;
  }
}

/** Saves our side of a conflict on a branch of its own and goes on from theirs, so that a resume builds on their work. */
async function handOver(run: Run, theirs: string, known: string, files: readonly string[]): Promise<PushConflict> {
  const { record, repository, workspace } = run;
  const { git } = record;
  // The head is about to leave this work behind, and a checkpoint would then be deleted.
  if ((await rescue(run)) === git.checkpointRef) git.checkpointRef = undefined;
  // What was pushed earlier is the people's to rewrite or drop, and is not done again.
  const unpushed: RunRecord["commits"] = [];
  for (const commit of record.commits) {
    const isIn = (tip: string): Promise<boolean> => repository.isAncestor(commit.sha, tip);
    if (!(await repository.has(commit.sha)) || !(await isIn(workspace.head()))) continue;
    if (!(await isIn(known)) && !(await isIn(theirs))) unpushed.push(commit);
  }
  const stages = forgetCommits(record, unpushed, "That commit conflicted with a person's push, and was set aside.");
  await workspace.moveTo(theirs);
  await follow(run, theirs);
  const conflict = new PushConflict(files, stages);
  conflict.reopenStages();
  return conflict;
}

/** Puts the head on a side branch, or failing that leaves it at its checkpoint, and says where it is. */
async function rescue(run: Run): Promise<string | undefined> {
  const { git } = run.record;
  const head = run.workspace.head();
  const name = `orchestrate/saved-${head.slice(0, 8)}`;
  await run.checkpoint();
  git.rescue = (await run.repository.push(head, `refs/heads/${name}`)).kind === "pushed" ? name : git.checkpointRef;
  return git.rescue;
}

/** Counts a person's push during the run. The checks cannot chase a head that keeps moving. */
export async function takeInAndCount(run: Run): Promise<boolean> {
  if (!(await takeInPushes(run))) return false;
  const { git } = run.record;
  git.outsidePushes += 1;
  note(run.record, "Someone pushed during the run. Their commits are kept, and the run went on from them.");
  return true;
}

export function requireSteadyHead({ git }: RunRecord): void {
  if (git.outsidePushes < LIMITS.outsidePushes) return;
  const message = `The branch was pushed to ${git.outsidePushes} times during the run, so its head is not checked.`;
  throw new Fault("outside-pushes", message, "Resume when the pushes are done.", { reach: "run" });
}

/** Moves the branch to the head. The caller holds the lock on the tree. */
export async function pushBranch(run: Run): Promise<void> {
  const { git } = run.record;
  for (let attempt = 1; hasUnpushedWork(run.record); attempt++) {
    await takeInAndCount(run);
    await run.checkpoint();
    const head = run.workspace.head();
    const result = await run.repository.push(head, `refs/heads/${git.branch}`);
    if (result.kind === "pushed") git.pushed = head;
    else if (result.kind === "refused") {
      await rescue(run);
      const remedy =
        "Let the App push to this branch, or give it a signing key if signatures are required, then resume.";
      throw new Fault("push-refused", `The push to ${git.branch} was refused.`, remedy, {
        reach: "run",
        log: result.message,
      });
    } else if (attempt === PUSH_ATTEMPTS) {
      await rescue(run);
      const message = `Someone else's push to ${git.branch} came before ours ${attempt} times.`;
      throw new Fault("outside-pushes", message, "Resume when the pushes are done.", { reach: "run" });
    }
  }
}
