import { posix } from "node:path";
import { loadRules, type Rulebook } from "../../config/rules/load.ts";
import { TreeLock } from "../../core/tree-lock.ts";
import type { ScratchTree, Tree } from "../../sandbox/sandbox.ts";
import { type FileDiff, filesAt, type Repository, type Workspace } from "../../workspace/workspace.ts";
import { requireBranch } from "./find-head.ts";
import { Writer, type WriterParts } from "./writer.ts";

/** The run's checkout. Anyone can read it. Only a `Writer` can change it, and one exists only inside `write`. */
export class WorkTree {
  /** Questions about commits, which need no lock. */
  readonly history: Pick<Repository, "has" | "isAncestor" | "diff" | "listFiles" | "readFile" | "readText">;
  readonly #parts: WriterParts;
  /** The checkout that verdicts come from. It follows the head, and nothing else writes to it. */
  readonly #clean: Workspace;
  readonly #lock = new TreeLock();
  #onMove: (() => void) | undefined;
  #rules: { base: string; book: Promise<Rulebook> } | undefined;

  constructor(parts: WriterParts, clean: Workspace) {
    this.#clean = clean;
    this.#parts = parts;
    this.history = parts.repository;
  }

  /** Runs beside other readers, while no writer works. */
  read<T>(work: () => Promise<T>): Promise<T> {
    return this.#lock.read(work);
  }

  /** Runs alone. The writer stops working when `work` ends. */
  write<T>(work: (writer: Writer) => Promise<T>): Promise<T> {
    return this.#lock.write(async () => {
      const writer = new Writer(this.#parts);
      try {
        return await work(writer);
      } catch (error) {
        // A run that is handed back at shutdown is not saved again, and would forget the edits that were set aside.
        if (this.#parts.run.signal.aborted && writer.hasKeptWork)
          await this.#parts.run.checkpoint().catch(() => undefined);
        throw error;
      } finally {
        writer.close();
        const moved = this.#clean.head() !== this.head();
        if (moved && !this.#parts.run.signal.aborted) {
          await this.#clean.moveTo(this.head());
          this.#onMove?.();
        }
      }
    });
  }

  /** Sets the function that is called whenever the clean checkout has followed the head. */
  onMove(listener: () => void): void {
    this.#onMove = listener;
  }

  head(): string {
    return this.#parts.workspace.head();
  }

  /** The whole change, as the pull request shows it. */
  diff(): Promise<FileDiff[]> {
    return this.#parts.branch.diff();
  }

  /** The team's rules and skills. They are read from the base, so that a change cannot instruct its own reviewers. */
  rules(): Promise<Rulebook> {
    const { run, repository } = this.#parts;
    const base = run.record.git.base ?? this.head();
    if (this.#rules?.base !== base) this.#rules = { base, book: loadRules(filesAt(repository, base)) };
    return this.#rules.book;
  }

  /** The newest commit of the branch that the pull request goes into. */
  baseBranchTip(): Promise<string> {
    return requireBranch(this.#parts.repository, this.#parts.run.record.git.baseBranch);
  }

  /** An id for the files as they are now, uncommitted edits included. */
  state(): Promise<string> {
    return this.#parts.workspace.snapshot();
  }

  /** Turns a path that an agent gave into one from the repository's root. */
  relative(path: string): string {
    const root = `${this.#parts.workspace.tree.root}/`;
    return posix.normalize(path.startsWith(root) ? path.slice(root.length) : path);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.#parts.workspace.tree.stat(path)) !== undefined;
  }

  /** Writes into `.agent-memory/`, which is never committed and so needs no lock. */
  writeNotes(files: Record<string, string>): Promise<void> {
    return this.#parts.workspace.writeMemory(files);
  }

  /** Lends the files to an agent that may not change them. One that can run code gets a throwaway copy. */
  async lendToReader<T>(runsCode: boolean, work: (files: Tree) => Promise<T>): Promise<T> {
    const scratch: ScratchTree | undefined = runsCode ? await this.#parts.installer.scratch() : undefined;
    try {
      return await work(scratch ?? this.#parts.workspace.tree);
    } finally {
      await scratch?.dispose();
    }
  }
}
