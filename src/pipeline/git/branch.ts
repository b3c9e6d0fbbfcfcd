import { sideBranchNames } from "../../core/branch-name.ts";
import { codeOf, Fault, Stop } from "../../core/fault.ts";
import { addNote, hasUnpushedWork, type RunRecord } from "../../core/run-record.ts";
import type { Round, StageRecord } from "../../core/stage-record.ts";
import type { FileDiff, Repository, Workspace } from "../../workspace/workspace.ts";
import { commitMessage } from "./commit-message.ts";
import { forgetCommits, tipOf } from "./find-head.ts";
import { isStaleWorkflow, refusalFault } from "./refusals.ts";

const PUSH_ATTEMPTS = 3;

export class PushConflict extends Fault {
  /** The stages whose commits were set aside. */
  readonly #stages: readonly StageRecord[];

  constructor(files: readonly string[], stages: readonly StageRecord[]) {
    const message = `Someone pushed changes that conflict with ours in ${files.join(", ")}. Theirs are untouched.`;
    const remedy = "Merge our saved work yourself, or resume to have it redone on top of theirs.";
    super("push-conflict", message, remedy, { reach: "run" });
    this.#stages = stages;
  }

  /** A stage whose commits are gone has not passed. */
  reopenStages(): void {
    const reason = { code: this.code, message: this.message, remedy: this.remedy };
    for (const stage of this.#stages)
      if (stage.status === "passed") Object.assign(stage, { status: "partial", reason });
  }
}

export function tooManyPushes(message: string): Fault {
  return new Fault("outside-pushes", message, "Resume when the pushes are done.", { reach: "run" });
}

/**
 * The pull request's branch, and the record's `git`, `commits` and `files`. People push to the branch too: their
 * commits are always kept, and no push is forced. Stages reach this only through a `Writer`.
 */
export class Branch {
  readonly #record: RunRecord;
  readonly #repository: Repository;
  readonly #workspace: Workspace;
  readonly #checkpoint: () => Promise<void>;

  constructor(record: RunRecord, repository: Repository, workspace: Workspace, checkpoint: () => Promise<void>) {
    this.#record = record;
    this.#repository = repository;
    this.#workspace = workspace;
    this.#checkpoint = checkpoint;
  }

  diff(): Promise<FileDiff[]> {
    const head = this.#workspace.head();
    return this.#repository.diff(this.#record.git.base ?? head, head);
  }

  /** Records the workspace's head as a commit of that stage: its first piece of work, or the fix of a round. */
  async recordCommit(stage: StageRecord, subject: string, round?: Round): Promise<void> {
    const sha = this.#workspace.head();
    await this.#recordHead();
    this.#record.commits.push({ sha, subject, stage: stage.name, round: round?.number });
    if (round) round.commit = sha;
    else stage.built = true;
  }

  recordMerge(stage: StageRecord, subject: string, base: string): Promise<void> {
    this.#record.git.base = base;
    return this.recordCommit(stage, subject);
  }

  /** Before any stage runs: takes in what people pushed since the record was saved. */
  async catchUp(): Promise<void> {
    const record = this.#record;
    await this.#recordHead();
    const ours = this.#workspace.head();
    if (!record.stages.some(({ startedAt }) => startedAt) || !(await this.#takeInPushes())) return;
    // A withheld patch counts as applied once a person has changed all of its files.
    const changed = new Set((await this.#repository.diff(ours, this.#workspace.head())).map(({ path }) => path));
    record.withheld = record.withheld.filter(({ paths }) => !paths.every((path) => changed.has(path)));
  }

  /** Takes in a person's push during the run, and counts it: the checks cannot chase a head that keeps moving. */
  async pull(): Promise<void> {
    if (!(await this.#takeInPushes())) return;
    this.#record.git.outsidePushes += 1;
    addNote(this.#record, "Someone pushed during the run. Their commits are kept, and the run went on from them.");
  }

  /** Moves the branch to the head. */
  async push(): Promise<void> {
    const { git } = this.#record;
    for (let attempt = 1; hasUnpushedWork(this.#record); attempt++) {
      await this.pull();
      await this.#checkpoint();
      const head = this.#workspace.head();
      const result = await this.#repository.push(head, `refs/heads/${git.branch}`);
      if (result.kind === "pushed") git.pushed = head;
      else if (result.kind === "refused") {
        if (isStaleWorkflow(result.message) && (await this.#mergeBase())) continue;
        await this.#saveOnSideBranch();
        const remedy = "Let the App push to this branch, or give it a signing key if signatures are required";
        throw refusalFault("push-refused", `The push to ${git.branch} was refused.`, result.message, remedy);
      } else if (attempt >= PUSH_ATTEMPTS) {
        await this.#saveOnSideBranch();
        throw tooManyPushes(`Someone else's push to ${git.branch} came before ours ${attempt} times.`);
      }
    }
  }

  /** After the run was stopped: keeps its commits on the branch if possible, and otherwise at the last checkpoint. */
  async keepCommits(signal: AbortSignal, proveLease: () => Promise<void>): Promise<void> {
    const { git } = this.#record;
    if (!hasUnpushedWork(this.#record) || git.rescue) return;
    try {
      if (!signal.aborted) return await this.push();
      // The signal would cut a fetch short, so this push succeeds only if nobody else has pushed.
      await proveLease();
      const head = this.#workspace.head();
      if ((await this.#repository.push(head, `refs/heads/${git.branch}`)).kind === "pushed") git.pushed = head;
      else git.rescue = git.checkpointRef;
    } catch (error) {
      if (error instanceof Stop && error.kind === "handed-back") throw error;
      git.rescue ??= git.checkpointRef;
    }
  }

  /** Merges the base branch in. Returns false, and changes nothing, if it has nothing new or conflicts. */
  async #mergeBase(): Promise<boolean> {
    const [record, workspace] = [this.#record, this.#workspace];
    const { baseBranch, branch } = record.git;
    const [ours, tip] = [workspace.head(), await tipOf(this.#repository, baseBranch)];
    if (!tip) return false;
    await workspace
      .merge(tip, commitMessage(record.task.requester, `Merge ${baseBranch} into ${branch}`))
      .catch((error: unknown) => {
        if (codeOf(error) !== "unmarked-conflict") throw error;
      });
    if (workspace.head() === ours) {
      await workspace.moveTo(ours);
      return false;
    }
    // What the base brought is not this run's work.
    if (record.git.start === record.git.base) record.git.start = tip;
    record.git.base = tip;
    await this.#recordHead();
    addNote(
      record,
      `${baseBranch} was merged in, because its workflow files had changed and GitHub refused the older ones.`,
    );
    return true;
  }

  async #recordHead(): Promise<void> {
    this.#record.files = (await this.diff()).map(({ path, status, oldPath, additions, deletions }) => {
      return { path, status, oldPath, additions, deletions };
    });
    this.#record.git.head = this.#workspace.head();
  }

  /** Moves to what people have pushed, with our unpushed commits on top. Returns false if nobody has pushed. */
  async #takeInPushes(): Promise<boolean> {
    const [repository, workspace] = [this.#repository, this.#workspace];
    const { git, commits } = this.#record;
    const theirs = await repository.fetch(git.sourceRef ?? `refs/heads/${git.branch}`);
    const known = git.pushed ?? git.start ?? workspace.head();
    if (!theirs || theirs === known) return false;
    // This is our own push, which a crash kept from being recorded.
    if (commits.some(({ sha }) => sha === theirs) && (await repository.isAncestor(known, theirs))) {
      git.pushed = theirs;
      return false;
    }

    const ours = workspace.head();
    if (ours === known || (await repository.isAncestor(ours, theirs))) await workspace.moveTo(theirs);
    else {
      const replay = await workspace.replayOnto(theirs, known);
      if (replay.kind === "conflict") throw await this.#setOursAside(theirs, known, replay.files);
      this.#renameCommits(replay.rewritten);
    }
    await this.#recordTheirPush(theirs);
    return true;
  }

  async #recordTheirPush(theirs: string): Promise<void> {
    const { git } = this.#record;
    const tip = await tipOf(this.#repository, git.baseBranch);
    git.base = (tip && (await this.#repository.mergeBase(tip, this.#workspace.head()))) ?? git.base;
    git.pushed = theirs;
    await this.#recordHead();
  }

  #renameCommits(rewritten: ReadonlyMap<string, string>): void {
    const { commits, stages, replies } = this.#record;
    for (const commit of commits) commit.sha = rewritten.get(commit.sha) ?? commit.sha;
    const attempts = stages.flatMap((stage) => stage.findings.flatMap((finding) => finding.attempts));
    for (const named of [...stages.flatMap((stage) => stage.rounds), ...attempts, ...replies]) {
      named.commit &&= rewritten.get(named.commit) ?? named.commit;
    }
  }

  /** Saves our side of a conflict on a branch of its own and moves to theirs, so that a resume builds on their work. */
  async #setOursAside(theirs: string, known: string, files: readonly string[]): Promise<PushConflict> {
    const [record, repository, workspace] = [this.#record, this.#repository, this.#workspace];
    // If only the checkpoint ref holds our work, forget the ref, or the next checkpoint would delete it.
    if ((await this.#saveOnSideBranch()) === record.git.checkpointRef) record.git.checkpointRef = undefined;
    // Only unpushed commits are redone. People may rewrite or drop the ones that were pushed earlier.
    const unpushed: RunRecord["commits"] = [];
    for (const commit of record.commits) {
      const isIn = (tip: string): Promise<boolean> => repository.isAncestor(commit.sha, tip);
      if (!(await repository.has(commit.sha)) || !(await isIn(workspace.head()))) continue;
      if (!(await isIn(known)) && !(await isIn(theirs))) unpushed.push(commit);
    }
    const stages = forgetCommits(record, unpushed, "That commit conflicted with a person's push, and was set aside.");
    await workspace.moveTo(theirs);
    await this.#recordTheirPush(theirs);
    const conflict = new PushConflict(files, stages);
    conflict.reopenStages();
    return conflict;
  }

  /** Pushes the head to a side branch, or failing that leaves it at its checkpoint. Returns where it is. */
  async #saveOnSideBranch(): Promise<string | undefined> {
    const { git } = this.#record;
    const head = this.#workspace.head();
    await this.#checkpoint();
    git.rescue = git.checkpointRef;
    for (const name of sideBranchNames(`saved-${head.slice(0, 8)}`)) {
      if ((await this.#repository.push(head, `refs/heads/${name}`)).kind !== "pushed") continue;
      git.rescue = name;
      break;
    }
    return git.rescue;
  }
}
