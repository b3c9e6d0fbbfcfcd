import { styleText } from "node:util";
import { createLogUpdate } from "log-update";
import type { RunRecord } from "../core/run-record.ts";
import type { StageRecord, StageStatus } from "../core/stage-record.ts";
import { duration, elapsed, oneLine, present, shorten, usd } from "./format.ts";
import { STAGE_MARKS, stageDetail } from "./stage-facts.ts";

export interface Progress {
  update(record: RunRecord): void;
  /** Prints a line that stays above the progress. */
  say(line: string): void;
  /** Leaves the last state on the screen. */
  stop(): void;
}

export interface ProgressOptions {
  stream: NodeJS.WritableStream & { columns?: number };
  /** The stream is a terminal, so the stages are redrawn in place. */
  live: boolean;
  colour?: boolean;
}

/** The progress display. Its clock starts now, so a resumed run does not count the time that it waited. */
export function createProgress(options: ProgressOptions): Progress {
  const start = Date.now();
  const clock = (): string => duration(Date.now() - start);
  return options.live ? liveProgress(options, clock) : plainProgress(options.stream, clock);
}

function stageState(stage: StageRecord): string {
  const round = stage.rounds.at(-1);
  const fixing = stage.status === "running" && round && stage.roundsUsed > 0;
  const detail = oneLine(stageDetail(stage));
  const count = fixing && !/round \d+ of/i.test(detail) && `fix round ${stage.roundsUsed} of ${stage.maxRounds}`;
  const state = present([stage.status, count]).join(", ");
  return detail ? `${state} (${detail.replace(/\.$/, "")})` : state;
}

const SILENCE_MS = 8000;

/** Prints a line whenever a stage's state changes, and a sign of life in between, for a log or a pipe. */
function plainProgress(stream: NodeJS.WritableStream, clock: () => string): Progress {
  const said = new Map<string, string>();
  const signOfLife = setInterval(() => stream.write(`[${clock()}] still working\n`), SILENCE_MS).unref();
  return {
    update(record) {
      for (const stage of record.stages) {
        const state = stageState(stage);
        if (state === (said.get(stage.name) ?? "pending")) continue;
        said.set(stage.name, state);
        stream.write(`[${clock()}, ${usd(record.costUsd)}] ${oneLine(stage.name)}: ${state}\n`);
        signOfLife.refresh();
      }
    },
    say: (line) => stream.write(`${line}\n`),
    stop: () => clearInterval(signOfLife),
  };
}

const COLOURS = {
  pending: "dim",
  running: "cyan",
  passed: "green",
  partial: "yellow",
  failed: "red",
  skipped: "dim",
  blocked: "dim",
} as const satisfies Record<StageStatus, string>;

const REDRAW_MS = 250;

function liveProgress({ stream, colour }: ProgressOptions, clock: () => string): Progress {
  // The cursor stays visible, so a process that is killed leaves the terminal as it found it.
  const screen = createLogUpdate(stream, { showCursor: true });
  let latest: RunRecord | undefined;
  const draw = (): void => {
    if (!latest) return;
    const now = new Date();
    const width = Math.max(0, ...latest.stages.map((stage) => oneLine(stage.name).length));
    const rows = latest.stages.map((stage) => {
      const time = elapsed(stage, now).padStart(11);
      const text = `${oneLine(stage.name).padEnd(width)} ${time}  ${stage.status === "pending" ? "" : stageState(stage)}`;
      const mark = STAGE_MARKS[stage.status];
      const shown = colour ? styleText(COLOURS[stage.status], mark, { validateStream: false }) : mark;
      return `${shown} ${shorten(text.trimEnd(), Math.max(20, (stream.columns || 80) - 3))}`;
    });
    const budget = latest.budgetUsd === undefined ? "" : ` of ${usd(latest.budgetUsd)}`;
    screen([...rows, `${clock()} · ${usd(latest.costUsd)}${budget}`].join("\n"));
  };
  const timer = setInterval(draw, REDRAW_MS).unref();
  return {
    update(record) {
      latest = record;
    },
    say: (line) => screen.persist(line),
    stop() {
      clearInterval(timer);
      draw();
      screen.done();
    },
  };
}
