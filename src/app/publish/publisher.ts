import { Stop } from "../../core/fault.ts";
import { mapStrings } from "../../core/json.ts";
import type { Redact } from "../../core/redact.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { FINAL_GATE } from "../../core/stage-kinds.ts";
import type { PublisherOptions } from "./attempt.ts";
import { Pacer } from "./pacer.ts";
import { createPublication, type Occasion } from "./publication.ts";

/** Makes GitHub match one run's newest record. */
export interface Publisher {
  /** Returns at once. A start, an end or a push is published right away, and other progress at the interval. */
  update(record: RunRecord): void;
  /** Publishes now, and rejects when something could not be. Trying again is safe. */
  flush(record?: RunRecord): Promise<void>;
  /** Stops publishing. Nothing is written afterwards. */
  close(): Promise<void>;
}

const INTERVAL_MS = 30_000;
/** Names that GitHub or a later run must recognise, and that no model or command wrote. */
const IDENTIFYING = new Set(["id", "key", "pipeline"]);

export function createPublisher(options: PublisherOptions): Publisher {
  const stopping = new AbortController();
  let newest: RunRecord | undefined;
  let published: RunRecord | undefined;
  let flushing = 0;

  const guard = async (): Promise<void> => {
    stopping.signal.throwIfAborted();
    try {
      await options.guard();
    } catch (error) {
      if (error instanceof Stop) stop(error);
      throw error;
    }
  };
  const publishRecord = createPublication({ ...options, guard }, stopping.signal);

  const publish = async (): Promise<void> => {
    stopping.signal.throwIfAborted();
    const record = newest;
    if (!record) return;
    const occasion = flushing > 0 ? "milestone" : occasionOf(published, record);
    await publishRecord(redacted(record, options.redact), occasion);
    published = record;
    if (occasion === "push") pacer.request("eventually");
  };
  const pacer = new Pacer(publish, options.onError, options.intervalMs ?? INTERVAL_MS);
  const stop = (reason: Stop): Promise<void> => {
    options.signal?.removeEventListener("abort", close);
    stopping.abort(reason);
    return pacer.stop();
  };
  const close = (): Promise<void> => stop(new Stop("handed-back", "Publishing has stopped."));
  options.signal?.addEventListener("abort", close);
  if (options.signal?.aborted) void close();

  return {
    update(record: RunRecord): void {
      pacer.request(occasionOf(newest, record) === "progress" ? "eventually" : "soon");
      newest = structuredClone(record);
    },
    async flush(record?: RunRecord): Promise<void> {
      if (record) newest = structuredClone(record);
      flushing++;
      try {
        await pacer.now();
      } finally {
        flushing--;
      }
    },
    close,
  };
}

function occasionOf(before: RunRecord | undefined, record: RunRecord): Occasion {
  if (before?.status !== record.status) return "milestone";
  if (milestoneOf(before) !== milestoneOf(record) && !isAtFinalGate(record)) return "milestone";
  return before.git.pushed === record.git.pushed ? "progress" : "push";
}

/** The verdict is usually seconds away, and would overwrite an edit for the last stage's end. */
function isAtFinalGate({ status, stages }: RunRecord): boolean {
  const left = stages.filter((stage) => ["pending", "running"].includes(stage.status));
  return status === "running" && left.length === 1 && left[0]?.kind === FINAL_GATE;
}

/**
 * Changes when the run starts or ends, when its stages are known, and when one of them ends. A skip can wait for the
 * next edit, and the final gate's end is followed by the run's.
 */
function milestoneOf(record: RunRecord): string {
  const ended = record.stages.filter(
    ({ kind, status }) => kind !== FINAL_GATE && !["pending", "running", "skipped"].includes(status),
  );
  const ending = hasEnded(record.status) ? record.endedAt : "";
  return JSON.stringify([record.status, ending, record.stages.length, ended.map(({ name, status }) => [name, status])]);
}

/** Redacts a record. Do this before rendering, since escaping changes a secret so that it is no longer found. */
export function redacted(record: RunRecord, redact: Redact): RunRecord {
  const hidden = mapStrings(record, (text, name) => (IDENTIFYING.has(name) ? text : redact(text)));
  return { ...hidden, git: record.git, reviewers: record.reviewers };
}
