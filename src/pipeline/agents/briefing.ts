import type { Part } from "../../agent/agent.ts";
import type { StageDefinition } from "../../config/config.ts";
import { renderPrompt } from "../../config/prompts.ts";
import type { Blobs } from "../../core/blobs.ts";
import type { Finding, Location } from "../../core/finding.ts";
import { describeRange } from "../../core/ranges.ts";
import type { ReadonlyRun } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { describeStep } from "../../core/step.ts";
import { openCriteria } from "../../core/verdict.ts";
import type { Installer } from "../../testbed/installer.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { WorkTree } from "../git/work-tree.ts";
import type { RunState } from "../run/state.ts";

/** About 35,000 tokens. */
export const DIFF_CHARACTERS = 120_000;
const LISTED_FILES = 400;
const FINDING_PICTURES = 6;

export interface BriefingParts {
  run: RunState;
  definition: StageDefinition;
  tree: WorkTree;
  installer: Installer;
  blobs: Blobs;
}

/** Writes what one stage's agents are told and shown. */
export class Briefing {
  readonly #parts: BriefingParts;

  constructor(parts: BriefingParts) {
    this.#parts = parts;
  }

  /**
   * Fills in a template from `agents/prompts/`. Each can use the task, the plan, the commands and the results of earlier
   * stages. Mustache looks a missing name up in outer scopes, so optional values are wrapped or have names of their own.
   */
  async prompt(template: string, values: object = {}): Promise<string> {
    const { run, definition, installer } = this.#parts;
    const { task, plan, stages } = run.record;
    const commands = await installer.commands();
    const earlier = run.ancestorsOf(definition.name);
    return renderPrompt(template, {
      task: {
        ...task,
        missingImages: task.images.filter((image) => image.missing),
        readFiles: task.files?.filter((file) => file.text !== undefined),
        unreadFiles: task.files?.filter((file) => file.text === undefined),
      },
      plan,
      planned: plan?.criteria.map((text, index) => ({ number: index + 1, text, stays: plan.stays?.includes(text) })),
      viewSteps: plan?.views?.map(({ route, steps }) => `open ${route}; ${steps.map(describeStep).join("; ")}`),
      stagePrompt: definition.prompt,
      stageSummary: stages.find(({ name }) => name === definition.name)?.summary,
      results: stages
        .filter((other) => earlier.has(other.name) && !factsOf(other.kind).plans && other.summary)
        .map((other) => ({ name: other.name, summary: other.summary })),
      directory: run.config.settings.app.directory,
      checkCommand: inOneLine(commands.check),
      testCommand: inOneLine(commands.test),
      databases: commands.databases?.map(({ kind }) => kind).join(", "),
      ...values,
    });
  }

  /** A prompt that follows the task and the `change`, which an agent's other conversations then read from the cache. */
  async afterChange(change: object, template: string, values: object): Promise<Part[]> {
    return [
      { type: "text", text: await this.prompt("swarm-change", change), shared: true },
      { type: "text", text: await this.prompt(template, values) },
    ];
  }

  /** The whole change so far, for a template's `diff`. */
  async diff(room?: number): Promise<object | undefined> {
    return describeDiff(await this.#parts.tree.diff(), room);
  }

  /** What a reviewer is told: the whole change at first, and after that what has changed since it last looked. */
  async reviewValues(stage: StageRecord, label: string): Promise<object> {
    const { tree } = this.#parts;
    const judged = stage.conversations[label] ? stage.judgedCommit : undefined;
    const since = judged && (await tree.history.has(judged)) ? judged : undefined;
    return {
      resumed: judged !== undefined,
      roundsUsed: stage.roundsUsed,
      maxRounds: stage.maxRounds,
      diff: since ? describeDiff(await tree.history.diff(since, tree.head())) : await this.diff(),
      findings: stage.findings.filter(({ status }) => status === "open").map(describeFinding),
    };
  }

  /** The mock-ups and screenshots that people attached to the task. */
  taskPictures(): Promise<Part[]> {
    const { images } = this.#parts.run.record.task;
    return this.#load(
      images.flatMap(({ name, blob }) => (blob ? { caption: `Attached to the task: ${name}`, blob } : [])),
    );
  }

  findingPictures(findings: readonly Finding[]): Promise<Part[]> {
    const pictures = findings.flatMap(({ id, picture: blob }) => (blob ? { caption: `Picture of ${id}:`, blob } : []));
    return this.#load(pictures.slice(0, FINDING_PICTURES));
  }

  async #load(pictures: readonly { caption: string; blob: string }[]): Promise<Part[]> {
    const { blobs } = this.#parts;
    return (
      await Promise.all(pictures.map(async ({ caption, blob }) => captioned(caption, [await blobs.get(blob)])))
    ).flat();
  }
}

/** As much of a diff as fits, in whole files, and the names of the rest. */
export function describeDiff(files: readonly FileDiff[], room = DIFF_CHARACTERS): object | undefined {
  if (files.length === 0) return undefined;
  let left = room;
  const shown: string[] = [];
  const omitted: string[] = [];
  for (const file of files) {
    if (file.generated || file.binary || file.tooLarge || file.patch.length > left) omitted.push(file.path);
    else {
      // Object ids tell a model nothing.
      shown.push(file.patch.trimEnd().replace(/^index [\da-f]+\.\.[\da-f]+.*\n/m, ""));
      left -= file.patch.length;
    }
  }
  return { patch: shown.join("\n"), omitted: listOf(omitted) };
}

export function listOf(names: readonly string[], separator = ", "): string {
  const more = names.length > LISTED_FILES ? [`and ${names.length - LISTED_FILES} more`] : [];
  return [...names.slice(0, LISTED_FILES), ...more].join(separator);
}

function describeLocation({ file, line, route, selector, widths, ranges = widths && [widths] }: Location): string {
  const code = file && (line ? `${file}:${line}` : file);
  return [
    code,
    route && `route ${route}`,
    selector && `\`${selector}\``,
    ranges && `${ranges.map(describeRange).join(" and ")} px wide`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function describeFinding(finding: Finding): object {
  const { id, severity, title, problem, evidence, fix, source, attempts, debate } = finding;
  const where = describeLocation(finding.location);
  const reproduction = debate?.reproduction?.status === "proved" ? debate.reproduction : false;
  return { id, severity, title, problem, evidence, fix, source, attempts, where, reproduction };
}

/** The criteria that no check proves or holds, numbered as in the plan. */
export function describeUnproved(record: ReadonlyRun): object[] {
  const unproved = openCriteria(record).filter(({ status }) => status === "unproved");
  return unproved.map(({ id, text, stays, reason }) => ({ number: id.slice(1), text, stays, reason }));
}

export function captioned(caption: string, pictures: readonly Buffer[]): Part[] {
  if (pictures.length === 0) return [];
  return [{ type: "text", text: caption }, ...pictures.map((bytes): Part => ({ type: "image", bytes }))];
}

/** Commands that each start in the app's folder, as one. A `cd` must not carry over to the next. */
function inOneLine(commands: readonly string[]): string {
  return commands
    .map((command) => (commands.length > 1 && command.startsWith("cd ") ? `(${command})` : command))
    .join(" && ");
}
