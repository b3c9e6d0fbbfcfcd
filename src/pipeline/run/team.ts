import type { Rule } from "../../config/rules/load.ts";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import { addNote, type RunRecord } from "../../core/run-record.ts";
import { singleSpaced } from "../../core/single-spaced.ts";
import { addLesson, asGlobs, emptyMemory, type StandingCheck, type TeamMemory } from "../../core/team-memory.ts";
import { fetchMemory, updateMemory } from "../../workspace/memory-ref.ts";
import type { Repository } from "../../workspace/workspace.ts";
import type { RunHost } from "../host.ts";

const LESSONS_PER_RUN = 5;
const SHORTEST_LESSON = 12;
const UNREAD = "The run stopped before a builder had read";

interface TeamParts {
  record: RunRecord;
  host: RunHost;
  redact: Redact;
}

/** Reads the repository's memory. A run can do without it, so a failure becomes a note. */
export async function openTeam(parts: TeamParts & { repository: Repository }): Promise<Team> {
  const memory = await fetchMemory(parts.repository).catch((error: unknown) => {
    if (!(error instanceof Fault)) throw error;
    addNote(parts.record, `No lesson and no standing check was used. ${parts.redact(error.message)} ${error.remedy}`);
    return undefined;
  });
  return new Team(parts, memory);
}

/** What a run has from the people whom it works for: their lessons, the standing checks, and what they say meanwhile. */
export class Team {
  readonly #parts: TeamParts;
  readonly #memory: TeamMemory;
  /** False when the memory could not be read, so that no check is known, though there may be some. */
  readonly hasMemory: boolean;
  #isListening = false;

  constructor(parts: TeamParts, memory: TeamMemory | undefined) {
    this.#parts = parts;
    this.#memory = memory ?? emptyMemory();
    this.hasMemory = memory !== undefined;
  }

  /** The lessons in the form in which agents get the repository's rules. */
  lessons(): Rule[] {
    return this.#memory.lessons.map(({ id, text, author, source, paths }) => ({
      source: `lesson ${id}, by ${author} in ${source}`,
      text,
      when: paths.length > 0 ? "paths" : "always",
      paths,
      description: text,
    }));
  }

  /** The standing checks, without those that the branch's earlier runs have retired. */
  standingChecks(): StandingCheck[] {
    return this.#memory.checks.filter(({ id }) => !this.#parts.record.earlierRetired?.includes(id));
  }

  setStandingResults(results: RunRecord["standingChecks"]): void {
    this.#parts.record.standingChecks = results;
  }

  /**
   * Stores the corrections that the planner picked out. A lesson is a writer's own words, found by code in what
   * they wrote, so neither a model nor a stranger's text can teach anything.
   */
  async learn(picked: readonly { quote: string; paths: string[] }[]): Promise<void> {
    const { record, host, redact } = this.#parts;
    const { task } = record;
    if (!host.trusted || !record.mayCommit) return;
    const said: { feedback?: string; author?: string; text?: string }[] = [
      ...task.feedback.map(({ id, messages }) => ({ feedback: id, ...messages.at(-1) })),
      ...(record.steering ?? []),
      ...(host.origin?.isCorrection ? [{ author: task.requester.name, text: task.instructions[0] }] : []),
    ];
    for (const { quote, paths } of picked.slice(0, LESSONS_PER_RUN)) {
      const text = singleSpaced(quote);
      const { feedback, author } = said.find((remark) => singleSpaced(remark.text ?? "").includes(text)) ?? {};
      if (!author || text.length < SHORTEST_LESSON) continue;
      const draft = { text, author, source: host.origin?.source ?? record.git.branch, paths: paths.flatMap(asGlobs) };
      try {
        const access = { remote: host.remote, author: host.author, hostEnv: host.operator.hostEnv, redact };
        const lesson = await updateMemory({ ...access, signal: host.signal }, (memory) => addLesson(memory, draft));
        if (record.learned?.some(({ id }) => id === lesson.id)) continue;
        record.learned = [...(record.learned ?? []), { id: lesson.id, feedback }];
        addNote(record, `Remembered as ${lesson.id}, for later runs: "${text}"`);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        addNote(record, `"${text.slice(0, 80)}" was not remembered. ${redact(error.message)} ${error.remedy}`);
      }
    }
  }

  /**
   * Adds to the task what writers have said since the last call, and returns it. `more` says whether the run takes
   * further messages. The host keeps them all, and the record says which it has, so each is applied once.
   */
  async listen(more: boolean): Promise<string[]> {
    const { record, host } = this.#parts;
    if (!host.steering || !record.mayCommit) return [];
    const unread = this.#unread(await host.steering(more));
    this.#isListening = more;
    if (unread.length === 0) return [];
    record.steering = [...(record.steering ?? []), ...unread.map((message) => ({ ...message, planned: false }))];
    record.notes = record.notes.filter((note) => !note.startsWith(UNREAD));
    record.task.instructions.push(...unread.map(({ text }) => text));
    return unread.map(({ text }) => text);
  }

  /** The messages that have joined the task since the planner last saw it. */
  unplannedMessages(): string[] {
    return (this.#parts.record.steering ?? []).filter(({ planned }) => !planned).map(({ text }) => text);
  }

  /** Runs the planner, and then counts as planned the messages that it was shown. */
  async plan(work: () => Promise<void>): Promise<void> {
    const shown = [...(this.#parts.record.steering ?? [])];
    await work();
    for (const message of shown) message.planned = true;
  }

  /** For a run that stopped while it still took messages. Those that no agent has read wait for a resume. */
  async stopListening(): Promise<void> {
    const { record, host } = this.#parts;
    if (!this.#isListening || !host.steering) return;
    for (const { text } of this.#unread(await host.steering(false))) {
      addNote(record, `${UNREAD} "${text.slice(0, 80)}". Resuming applies it.`);
    }
  }

  #unread<Message extends { key: string }>(messages: readonly Message[]): Message[] {
    return messages.filter(({ key }) => !this.#parts.record.steering?.some((known) => known.key === key));
  }
}
