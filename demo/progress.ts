import { styleText } from "node:util";
import { createLogUpdate } from "log-update";
import { messageOf } from "../src/core/fault.ts";
import { duration, oneLine, shortSha } from "../src/report/format.ts";
import type { StandInRepository } from "../test/support/github/stand-in.ts";
import type { LogEntry } from "../test/support/server-process.ts";

const COLOURS: Readonly<Record<string, "green" | "yellow" | "red" | "dim">> = {
  passed: "green",
  success: "green",
  partial: "yellow",
  failed: "red",
  skipped: "dim",
};

/** A line for each thing that happens. On a terminal, a last line keeps the time and names what is at work. */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  readonly #startedAt = Date.now();
  /** When each running stage began. */
  readonly #running = new Map<string, number>();
  readonly #said = new Set<string>();
  readonly #screen: ReturnType<typeof createLogUpdate> | undefined;
  readonly #timer: NodeJS.Timeout;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.#screen = stream.isTTY ? createLogUpdate(stream, { showCursor: true }) : undefined;
    const draw = (): void => this.#screen?.(this.#stamped(`… ${[...this.#running.keys()].join(", ")}`));
    this.#timer = setInterval(draw, 250).unref();
  }

  get elapsed(): string {
    return duration(Date.now() - this.#startedAt);
  }

  /** A status in its colour, where the stream shows colours. */
  status(status: string): string {
    const colour = COLOURS[status];
    return colour && this.#stream.hasColors?.() ? styleText(colour, status, { validateStream: false }) : status;
  }

  say(text: string): void {
    if (this.#screen) this.#screen.persist(this.#stamped(text));
    else this.#stream.write(`${this.#stamped(text)}\n`);
  }

  onLog({ level, msg, stage, status, round, maxRounds, err }: LogEntry): void {
    const name = oneLine(String(stage));
    if (msg === "Stage changed") this.#stageChanged(name, String(status));
    else if (msg === "Fix round") this.say(`${name}: fix round ${round} of ${maxRounds}`);
    else if (msg === "Run taken") this.say("A worker has taken the run");
    else if (level === "warn" || level === "error") this.say(oneLine(err ? `${msg}: ${messageOf(err)}` : msg));
  }

  /** Tells what has reached the stand-in since the last call. */
  onRepository(repo: StandInRepository): void {
    for (const { number, headSha, baseSha, draft } of repo.pulls) {
      if (!this.#said.has(headSha)) {
        for (const { sha = "", subject = "" } of repo.commits(headSha, baseSha)) {
          this.#once(sha, `  pushed ${shortSha(sha)} ${oneLine(subject)}`);
        }
      }
      const state = `Pull request #${number} is ${draft ? "open as a draft" : "ready for review"}`;
      this.#once(state, state);
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#screen?.clear();
  }

  #once(key: string, text: string): void {
    if (!this.#said.has(key)) this.say(text);
    this.#said.add(key);
  }

  #stageChanged(name: string, status: string): void {
    const began = this.#running.get(name);
    if (status === "running") this.#running.set(name, Date.now());
    else this.#running.delete(name);
    // One failure blocks every stage after it, which is no news.
    if (status === "blocked") return;
    this.say(`${name}: ${this.status(status)}${began ? ` after ${duration(Date.now() - began)}` : ""}`);
  }

  #stamped(text: string): string {
    const seconds = Math.floor((Date.now() - this.#startedAt) / 1000);
    return `${String(Math.floor(seconds / 60)).padStart(2)}:${String(seconds % 60).padStart(2, "0")}  ${text}`;
  }
}
