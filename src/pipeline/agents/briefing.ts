import type { Part } from "../../agent/agent.ts";
import { renderPrompt } from "../../config/prompts.ts";
import type { Finding, Location } from "../../core/finding.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { Run, StageRun } from "../context.ts";

/** About 35,000 tokens. */
export const DIFF_CHARACTERS = 120_000;
const LISTED_FILES = 400;

/**
 * Fills in a prompt. Every template can use the task, the plan, the commands and the results of earlier stages.
 * Values that may be absent are wrapped or named apart, since a template looks a missing name up in outer scopes.
 */
export async function brief({ run, stage, definition }: StageRun, name: string, values: object = {}): Promise<string> {
  const { task, plan, stages } = run.record;
  const commands = await run.testbed.commands();
  const earlier = ancestorsOf(run, stage.name);
  return renderPrompt(name, {
    task: { ...task, missingImages: task.images.filter((image) => image.missing) },
    plan,
    stagePrompt: definition.prompt,
    stageSummary: stage.summary,
    results: stages
      .filter((other) => earlier.has(other.name) && other.kind !== "plan" && other.summary)
      .map((other) => ({ name: other.name, summary: other.summary })),
    directory: run.config.settings.app.directory,
    checkCommand: commands.check.join(" && "),
    testCommand: commands.test.join(" && "),
    ...values,
  });
}

export function ancestorsOf(run: Run, name: string): Set<string> {
  const dependencies = new Map(run.record.stages.map((stage) => [stage.name, stage.dependsOn]));
  const found = new Set(dependencies.get(name));
  for (const ancestor of found) for (const next of dependencies.get(ancestor) ?? []) found.add(next);
  return found;
}

/** As much of a diff as fits, in whole files, and the names of the rest. */
export function describeDiff(files: readonly FileDiff[], room = DIFF_CHARACTERS): object | undefined {
  if (files.length === 0) return undefined;
  let left = room;
  const shown: string[] = [];
  const omitted: string[] = [];
  for (const file of files) {
    if (file.generated || file.binary || file.patch.length > left) omitted.push(file.path);
    else {
      shown.push(file.patch.trimEnd());
      left -= file.patch.length;
    }
  }
  return { patch: shown.join("\n"), omitted: listOf(omitted) };
}

export function listOf(names: readonly string[], separator = ", "): string {
  const more = names.length > LISTED_FILES ? [`and ${names.length - LISTED_FILES} more`] : [];
  return [...names.slice(0, LISTED_FILES), ...more].join(separator);
}

function describeLocation({ file, line, route, selector, widths }: Location): string {
  const code = file && (line ? `${file}:${line}` : file);
  return [
    code,
    route && `route ${route}`,
    selector && `\`${selector}\``,
    widths && `${widths[0]} to ${widths[1]} px wide`,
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

export function captioned(caption: string, pictures: readonly Buffer[]): Part[] {
  if (pictures.length === 0) return [];
  return [{ type: "text", text: caption }, ...pictures.map((bytes): Part => ({ type: "image", bytes }))];
}

/** The mock-ups and screenshots that people attached to the task. */
export async function taskPictures(run: Run): Promise<Part[]> {
  const parts = await Promise.all(
    run.record.task.images.map(async ({ name, blob }) =>
      blob ? captioned(`Attached to the task: ${name}`, [await run.host.blobs.get(blob)]) : [],
    ),
  );
  return parts.flat();
}

const FINDING_PICTURES = 6;

export async function findingPictures(run: Run, findings: readonly Finding[]): Promise<Part[]> {
  const pictured = findings.flatMap(({ id, picture }) => (picture ? [{ id, picture }] : []));
  const parts = await Promise.all(
    pictured
      .slice(0, FINDING_PICTURES)
      .map(async ({ id, picture }) => captioned(`Picture of ${id}:`, [await run.host.blobs.get(picture)])),
  );
  return parts.flat();
}
