/** A short delay merges a stage's end, its push and the next stage's start into one edit. */
const DEBOUNCE_MS = 200;

/** Runs one function in the background, never twice at once, and no more often than asked. */
export class Pacer {
  readonly #work: () => Promise<void>;
  readonly #onError: (error: unknown) => void;
  readonly #intervalMs: number;
  #running: Promise<void> | undefined;
  #wanted: "soon" | "eventually" | undefined;
  #timer: NodeJS.Timeout | undefined;
  #lastRun = Number.NEGATIVE_INFINITY;
  #stopped = false;

  constructor(work: () => Promise<void>, onError: (error: unknown) => void, intervalMs: number) {
    this.#work = work;
    this.#onError = onError;
    this.#intervalMs = intervalMs;
  }

  request(when: "soon" | "eventually"): void {
    if (this.#wanted === "soon" || this.#wanted === when) return;
    this.#wanted = when;
    this.#schedule();
  }

  /** Runs the work after whatever is under way, and gives its outcome. */
  async now(): Promise<void> {
    while (this.#running) await this.#running;
    return this.#run();
  }

  /** Resolves when nothing is under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#stopped || this.#running || !this.#wanted) return;
    const untilDue = Math.max(this.#lastRun + this.#intervalMs - performance.now(), 0);
    const inBackground = (): void => {
      this.#run().catch((error: unknown) => {
        if (this.#stopped) return;
        this.request("eventually");
        this.#onError(error);
      });
    };
    this.#timer = setTimeout(inBackground, this.#wanted === "soon" ? DEBOUNCE_MS : untilDue).unref();
  }

  #run(): Promise<void> {
    clearTimeout(this.#timer);
    this.#wanted = undefined;
    const finish = (): void => {
      this.#running = undefined;
      this.#lastRun = performance.now();
      this.#schedule();
    };
    const outcome = Promise.resolve().then(this.#work);
    this.#running = outcome.then(finish, finish);
    return outcome;
  }
}
