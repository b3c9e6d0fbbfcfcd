import type { Blobs } from "../../core/blobs.ts";
import { issueNumberOf } from "../../core/branch-name.ts";
import { endedRecord, hasEnded, type RunRecord } from "../../core/run-record.ts";
import { type Cancellation, type Thread, type ThreadRuns, type ThreadStore, threadSchema } from "../thread-store.ts";
import { type RefAccess, type RefRun, ThreadRef, type ThreadState } from "./thread-ref.ts";

const HOUR_MS = 3_600_000;

/** One repository's threads, in its own side refs. A thread's id is its number. Reads give what was last fetched. */
export class SideRefThreads implements ThreadStore {
  readonly #access: RefAccess;
  readonly #branchOfPull: (number: number) => Promise<string | undefined>;
  readonly #refs = new Map<string, ThreadRef>();

  constructor(access: RefAccess, branchOfPull: (number: number) => Promise<string | undefined>) {
    this.#access = access;
    this.#branchOfPull = branchOfPull;
  }

  /** The ref of a thread that has been looked for. */
  ref(id: string): ThreadRef {
    const ref = this.#refs.get(id);
    if (!ref) throw new Error(`There is no thread ${id}`);
    return ref;
  }

  /** The threads that this process has found or created. */
  opened(): ThreadState[] {
    return [...this.#refs.values()].flatMap(({ state }) => state ?? []);
  }

  async refresh(): Promise<void> {
    for (const ref of this.#refs.values()) await ref.refresh();
  }

  async find(repositoryId: number, number: number): Promise<Thread | undefined> {
    const known = this.opened().find(({ thread }) => thread.pullNumber === number) ?? (await this.#open(number)).state;
    if (known) return known.thread;
    const branch = await this.#branchOfPull(number);
    const thread = branch === undefined ? undefined : await this.findByBranch(repositoryId, branch);
    return thread?.pullNumber === number ? thread : undefined;
  }

  async findByBranch(_: number, branch: string): Promise<Thread | undefined> {
    const number = issueNumberOf(branch);
    const thread = number === undefined ? undefined : (await this.#open(number)).state?.thread;
    return thread?.branch === branch ? thread : undefined;
  }

  /** The ref itself is created by the thread's first change. */
  async ensure(_: number, number: number, isPull: boolean): Promise<Thread> {
    const ref = await this.#open(number);
    const thread = threadSchema.parse({ id: String(number), number, pullNumber: isPull ? number : undefined });
    ref.state ??= { thread, runs: [], triggers: [] };
    return ref.state.thread;
  }

  async get(id: string): Promise<Thread> {
    return this.#state(id).thread;
  }

  async runs(id: string): Promise<RefRun[]> {
    return this.#state(id).runs;
  }

  async findRun(runId: string): Promise<RefRun | undefined> {
    return this.opened()
      .flatMap(({ runs }) => runs)
      .find(({ id }) => id === runId);
  }

  runOfTrigger(id: string, key: string): Promise<string | undefined> {
    return runsOf(this.#state(id)).runOfTrigger(key);
  }

  async costUsd(id: string, exceptRunId?: string): Promise<number> {
    return this.#state(id).runs.reduce((sum, run) => (run.id === exceptRunId ? sum : sum + run.record.costUsd), 0);
  }

  blobs(id: string): Blobs {
    return this.ref(id);
  }

  /** A run that no job holds ends here. The others get a flag, which their jobs watch. */
  async cancel({ scope, id, reason }: Cancellation): Promise<string[]> {
    const threadId = scope === "run" ? (await this.findRun(String(id)))?.threadId : String(id);
    if (threadId === undefined || (scope !== "run" && scope !== "thread")) return [];
    return this.ref(threadId).update(({ runs }) => {
      const cancelled = runs.filter((run) => !hasEnded(run.record.status) && (scope === "thread" || run.id === id));
      for (const run of cancelled) {
        if (run.holder) run.cancelReason ??= reason;
        else run.record = endedRecord(run.record, "cancelled", { code: "cancelled", message: reason });
      }
      return cancelled.map((run) => run.id);
    });
  }

  change<Result>(id: string, change: (thread: Thread, runs: ThreadRuns) => Promise<Result> | Result): Promise<Result> {
    return this.ref(id).update((state) => change(state.thread, runsOf(state)));
  }

  async #open(number: number): Promise<ThreadRef> {
    const known = this.#refs.get(String(number));
    if (known) return known;
    const ref = new ThreadRef(this.#access, number);
    await ref.refresh();
    this.#refs.set(String(number), ref);
    return ref;
  }

  #state(id: string): ThreadState {
    const { state } = this.ref(id);
    if (!state) throw new Error(`There is no thread ${id}`);
    return state;
  }
}

function runsOf({ runs, triggers }: ThreadState): ThreadRuns {
  return {
    list: async () => [...runs],
    runOfTrigger: async (key) => triggers.find((trigger) => trigger.key === key)?.runId,
    recordTrigger: async (trigger) => void triggers.push({ ...trigger, at: Date.now() }),
    startsInLastHour: async () => triggers.filter(({ queued, at }) => queued && Date.now() - at < HOUR_MS).length,
    insert: async (run) => void runs.push({ ...run, lease: 0, crashes: 0 }),
    async rewrite(record: RunRecord): Promise<void> {
      const run = runs.find(({ id }) => id === record.id);
      if (run) Object.assign(run, { record, cancelReason: undefined });
    },
    // The queue is the runs whose status is `queued`.
    queue: async () => {},
  };
}
