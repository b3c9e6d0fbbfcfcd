import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { RunRecord } from "../core/run-record.ts";
import { tipOf } from "./branch-tip.ts";
import { recordHead } from "./fixing/commit.ts";
import { note, type Run } from "./run.ts";

// The pull request's branch is shared with people. Their commits are always kept, and nothing is ever forced.

const PUSH_ATTEMPTS = 3;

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
    if (replay.kind === "conflict") throw await handOver(run, theirs, replay.files);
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
async function handOver(run: Run, theirs: string, files: readonly string[]): Promise<Fault> {
  const { record, repository } = run;
  const saved = await rescue(run);
  const kept: RunRecord["commits"] = [];
  for (const commit of record.commits) {
    const stage = record.stages.find(({ name }) => name === commit.stage);
    if ((await repository.has(commit.sha)) && (await repository.isAncestor(commit.sha, theirs))) kept.push(commit);
    else if (stage && commit.round === undefined) stage.built = false;
  }
  record.commits = kept;
  await run.workspace.moveTo(theirs);
  await follow(run, theirs);
  const message = `Someone pushed changes that conflict with ours in ${files.join(", ")}. Theirs are untouched, and ours are on ${saved}.`;
  return new Fault(
    "push-conflict",
    message,
    "Merge that branch yourself, or resume to have the work redone on top of theirs.",
    {
      reach: "run",
    },
  );
}

/** Puts the head on a side branch, and says where it is. */
async function rescue(run: Run): Promise<string> {
  const { git } = run.record;
  const head = run.workspace.head();
  const name = `orchestrate/saved-${head.slice(0, 8)}`;
  await run.checkpoint();
  if ((await run.repository.push(head, `refs/heads/${name}`)).kind === "pushed") git.rescue = name;
  else {
    git.rescue = git.checkpointRef;
    // It is no longer a checkpoint, which would be deleted.
    git.checkpointRef = undefined;
  }
  return git.rescue ?? "no branch";
}

/** Counts a person's push during the run. The checks cannot chase a head that keeps moving. */
export async function takeInAndCount(run: Run): Promise<boolean> {
  if (!(await takeInPushes(run))) return false;
  const { git } = run.record;
  git.outsidePushes += 1;
  note(
    run.record,
    "Someone pushed during the run. Their commits are kept, and the checks were repeated on top of them.",
  );
  return true;
}

export function requireSteadyHead({ git }: RunRecord): void {
  if (git.outsidePushes < LIMITS.outsidePushes) return;
  const message = `The branch was pushed to ${git.outsidePushes} times during the run, so its head is not checked.`;
  throw new Fault("outside-pushes", message, "Resume when the pushes are done.", { reach: "run" });
}

export function hasUnpushedWork({ git, commits }: RunRecord): boolean {
  return commits.length > 0 && git.head !== git.pushed;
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
    else if (result.kind === "refused" || attempt === PUSH_ATTEMPTS) {
      const log = result.kind === "refused" ? result.message : "The branch kept moving.";
      const message = `The push to ${git.branch} was refused. The work is kept on ${await rescue(run)}.`;
      const remedy =
        "Let the App push to this branch, or give it a signing key if signatures are required, then resume.";
      throw new Fault("push-refused", message, remedy, { reach: "run", log });
    }
  }
}
