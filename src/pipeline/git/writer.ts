import type { CallEffect } from "../../agent/agent.ts";
import type { Round, StageRecord } from "../../core/stage-record.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { Installer } from "../../testbed/installer.ts";
import { onlyRunsTests } from "../../toolchain/test-commands.ts";
import { isUncommittable, type Uncommittable } from "../../workspace/commit-checks.ts";
import type { Changes, Repository, Workspace } from "../../workspace/workspace.ts";
import type { RunState } from "../run/state.ts";
import type { Branch } from "./branch.ts";
import { commitMessage, inStyle, plainSubject } from "./commit-message.ts";
import { isTestData, warningsFor } from "./write-warnings.ts";

export interface WriterParts {
  run: RunState;
  repository: Repository;
  workspace: Workspace;
  branch: Branch;
  installer: Installer;
}

export interface CommitText {
  subject: string;
  /** The Conventional Commits type, for a history that uses them. */
  type: string;
  details?: string[];
  round?: Round;
}

/** Changes the checkout and the branch. `WorkTree.write` makes one while it holds the lock, and closes it afterwards. */
export class Writer {
  /** True once it has committed or exported changes, which the next checkpoint has to record. */
  hasKeptWork = false;
  #whileOpen: WriterParts | undefined;

  constructor(parts: WriterParts) {
    this.#whileOpen = parts;
  }

  get #parts(): WriterParts {
    if (!this.#whileOpen) throw new Error("A writer was used after its lock on the tree had been released.");
    return this.#whileOpen;
  }

  close(): void {
    this.#whileOpen = undefined;
  }

  /** The real files, for an agent's tools. The reports and caches of its test runs are kept out of the commit. */
  files(): Tree {
    const real = (): Tree => this.#parts.workspace.tree;
    return {
      root: real().root,
      start: (...args) => real().start(...args),
      pipe: (...args) => real().pipe(...args),
      stat: (...args) => real().stat(...args),
      readFile: (...args) => real().readFile(...args),
      writeFile: (...args) => real().writeFile(...args),
      run: async (command, options) => {
        const run = (): ReturnType<Tree["run"]> => real().run(command, options);
        return (await this.#isTestRun(command)) ? this.#parts.workspace.asTestRun(run, isTestData) : run();
      },
    };
  }

  /** Returns an agent's `afterChange`, which warns it of each file that the commit will not hold. */
  async watch(): Promise<(effect: CallEffect) => Promise<string[]>> {
    const watch = await this.#parts.workspace.watchWrites(await this.#parts.workspace.snapshot());
    return async (effect) => warningsFor(watch, effect, await this.#isTestRun(effect.command));
  }

  async #isTestRun(command: unknown): Promise<boolean> {
    return typeof command === "string" && onlyRunsTests(command, (await this.#parts.installer.commands()).test);
  }

  /** Marks the state that later changes are measured from. It installs first, so that no install counts as a change. */
  async snapshot(): Promise<string> {
    await this.#parts.installer.install();
    return this.#parts.workspace.snapshot();
  }

  /** Undoes what changed since the snapshot, or only at those paths. */
  restore(snapshot: string, paths?: readonly string[]): Promise<void> {
    return this.#parts.workspace.restore(snapshot, paths);
  }

  /** What changed since the snapshot. Changes to protected paths are taken out of the tree. */
  changesSince(snapshot: string): Promise<Changes> {
    return this.#parts.workspace.changesSince(snapshot);
  }

  /** As `changesSince`, for an agent's work: its changes to protected paths go on the record, for a person to apply. */
  async collect(snapshot: string): Promise<Changes> {
    const { run } = this.#parts;
    const changes = await this.changesSince(snapshot);
    const paths = changes.withheld.map((file) => file.path);
    if (paths.length > 0) run.addWithheld(paths, run.redact(changes.withheld.map((file) => file.patch).join("")));
    return changes;
  }

  /** Returns the fault when these changes cannot be committed, for example because they hold a secret. */
  async whyUncommittable(changes: Changes): Promise<Uncommittable | undefined> {
    try {
      await this.#parts.workspace.vet(changes);
      return undefined;
    } catch (error) {
      if (isUncommittable(error)) return error;
      throw error;
    }
  }

  /** As `collect`, after undoing the changes that can never be committed. `objections` has the reasons. */
  async collectCommittable(snapshot: string): Promise<{ changes: Changes; objections: string[] }> {
    const objections: string[] = [];
    for (;;) {
      const changes = await this.collect(snapshot);
      const fault = await this.whyUncommittable(changes);
      if (!fault) return { changes, objections };
      // A file whose name is not UTF-8 cannot be undone alone, so an objection that comes again undoes everything.
      await this.restore(snapshot, objections.includes(fault.message) ? undefined : fault.paths);
      objections.push(fault.message);
    }
  }

  exportChanges(snapshot: string, changes: Changes): Promise<Buffer> {
    this.hasKeptWork = true;
    return this.#parts.workspace.exportChanges(snapshot, changes);
  }

  importChanges(patch: Buffer): Promise<string> {
    return this.#parts.workspace.importChanges(patch);
  }

  describeChanges(patch: Buffer): Promise<string> {
    return this.#parts.workspace.describeChanges(patch);
  }

  /** Commits what changed since the snapshot as that stage's work. Returns undefined when nothing changed. */
  async commit(stage: StageRecord, snapshot: string, text: CommitText): Promise<string | undefined> {
    const { run, workspace, branch } = this.#parts;
    const changes = await this.collect(snapshot);
    if (changes.files.length === 0) return undefined;
    const subject = run.redact(plainSubject(inStyle(text.subject.trim(), text.type, await this.recentSubjects())));
    const details = run.redact((text.details ?? []).map((line) => plainSubject(line)).join("\n"));
    const sha = await workspace.commit(changes, commitMessage(run.record.task.requester, subject, details));
    await branch.recordCommit(stage, subject, text.round);
    this.hasKeptWork = true;
    return sha;
  }

  /** The base's last subjects, which show the repository's style. */
  recentSubjects(): Promise<string[]> {
    const { run, repository, workspace } = this.#parts;
    return repository.subjects(run.record.git.base ?? workspace.head(), 10);
  }

  /**
   * Merges the base branch's tip in as that stage's work. `resolve` is called if there are conflicts, and is given
   * the function that commits the resolution. If it fails, the merge is abandoned.
   */
  async merge(
    stage: StageRecord,
    tip: string,
    resolve: (conflicts: string[], commit: (changes: Changes) => Promise<unknown>) => Promise<void>,
  ): Promise<void> {
    const { run, workspace, branch } = this.#parts;
    const subject = `Merge ${run.record.git.baseBranch} into ${run.record.git.branch}`;
    const message = commitMessage(run.record.task.requester, subject);
    const { conflicts } = await workspace.merge(tip, message);
    if (conflicts.length > 0) {
      const before = await workspace.snapshot();
      try {
        await resolve(conflicts, (changes) => workspace.commit(changes, message));
      } catch (error) {
        await workspace.restore(before);
        await workspace.moveTo(workspace.head());
        throw error;
      }
    }
    await branch.recordMerge(stage, subject, tip);
  }

  /** Moves the branch to the head. */
  push(): Promise<void> {
    return this.#parts.branch.push();
  }

  /** Takes in what people have pushed to the branch during the run. */
  pull(): Promise<void> {
    return this.#parts.branch.pull();
  }
}
