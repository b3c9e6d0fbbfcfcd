import { styleText } from "node:util";
import { createLogUpdate } from "log-update";
import { allFindings, type RunRecord } from "../core/run-record.ts";
import type { StageRecord, StageStatus } from "../core/stage-record.ts";
import { attemptOutcome, byUrgency, findingState, place } from "./finding-facts.ts";
import { elapsed, type Falsy, oneLine, present, printable, shorten, shortSha, usd } from "./format.ts";
import { commandResult, latestCommands, STAGE_MARKS, stageDetail } from "./stage-facts.ts";
import { nextSteps, problems, reservations, verdict } from "./verdict.ts";
import type { RunView } from "./view.ts";

export interface Progress {
  update(record: RunRecord): void;
  /** A line that stays above the progress. */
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

export function createProgress(options: ProgressOptions): Progress {
  return options.live ? liveProgress(options) : plainProgress(options.stream);
}

function stageState(stage: StageRecord): string {
  const round = stage.rounds.at(-1);
  const fixing = stage.status === "running" && round && stage.roundsUsed > 0;
  const detail = oneLine(stageDetail(stage));
  const count = fixing && !/round/i.test(detail) && `fix round ${stage.roundsUsed} of ${stage.maxRounds}`;
  return present([stage.status, count, detail]).join(", ");
}

/** A line whenever a stage's state changes, for a log or a pipe. */
function plainProgress(stream: NodeJS.WritableStream): Progress {
  const said = new Map<string, string>();
  return {
    update(record) {
      for (const stage of record.stages) {
        const state = stageState(stage);
        if (state === (said.get(stage.name) ?? "pending")) continue;
        said.set(stage.name, state);
        const clock = present([elapsed(record, new Date()), usd(record.costUsd)]).join(", ");
        stream.write(`[${clock}] ${oneLine(stage.name)}: ${state}\n`);
      }
    },
    say: (line) => stream.write(`${line}\n`),
    stop() {},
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

function liveProgress({ stream, colour }: ProgressOptions): Progress {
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
    screen([...rows, present([elapsed(latest, now), usd(latest.costUsd) + budget]).join(" · ")].join("\n"));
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

const LOG_LINES = 15;

/** How the run ended and what is left, as plain text. */
export function terminalSummary(record: RunRecord, view: RunView): string {
  const caveats = reservations(record);
  const waiting = record.status === "waiting";
  const { plan } = record;
  const open = byUrgency(allFindings(record).filter((finding) => finding.status === "open"));
  const sections = [
    lines(oneLine(verdict(record)), caveats.length && `Take note: ${caveats.join(", ")}.`),
    ...problems(record, view).map(({ stage, message, remedy, log }) =>
      lines(
        oneLine(present([stage && `${stage}:`, message, remedy]).join(" ")),
        log && indented(printable(log).trimEnd().split("\n").slice(-LOG_LINES)),
      ),
    ),
    record.answer,
    ...record.stages.map((stage) => stage.kind === "reproduce" && stage.summary && `Reproduction: ${stage.summary}`),
    waiting && lines(...record.questions.map((question, index) => `${index + 1}. ${oneLine(question)}`)),
    waiting &&
      !record.questions.length &&
      plan &&
      lines(plan.title, plan.summary, ...plan.criteria.map((it) => `- ${it}`)),
    lines(
      ...latestCommands(record).map((it) => `${oneLine(it.command)} ${commandResult(it)} on ${shortSha(it.commit)}`),
    ),
    ...open.map((finding) => {
      const state = `${finding.severity}, ${findingState(finding, record.blockingSeverity)}`;
      const tried = finding.attempts.map((it) => `Round ${it.round}, ${it.agent} ${attemptOutcome(it)}: ${it.note}`);
      const detail = present([place(finding.location), finding.problem, ...tried]);
      return lines(
        oneLine(`${finding.id} (${state}) ${finding.title}`),
        indented(detail.map((it) => shorten(oneLine(it), 400))),
      );
    }),
    lines(...record.notes.map((note) => `Note: ${oneLine(note)}`)),
    lines(...nextSteps(record, view).map((step) => `\`${step.command}\` ${step.does}.`)),
  ];
  return printable(present(sections).join("\n\n"));
}

function lines(...items: (string | Falsy)[]): string {
  return present(items).join("\n");
}

function indented(items: readonly string[]): string {
  return items.map((item) => `  ${item}`).join("\n");
}
