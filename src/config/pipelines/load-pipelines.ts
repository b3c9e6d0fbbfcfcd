import { lastNodes } from "../../core/graph.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Pipeline } from "../config.ts";
import { type Frozen, holdsPipeline, ORIGINS, type Origin, shownPath } from "../freeze.ts";
import { pipelineNameOf } from "../locations.ts";
import { isProblem, type Parsed, parseFile } from "../parsing/document.ts";
import { validate } from "../parsing/fields.ts";
import { type Problems, quote, suggest } from "../parsing/problem.ts";
import type { TextFile } from "../parsing/text-file.ts";
import { type PipelineFields, pipelineSchema } from "./pipeline-schema.ts";
import { agentProblems, defineStage, type PlacedStage, stageProblems } from "./stages.ts";

interface PipelineFile {
  source: string;
  fields: PipelineFields;
  problemAt: Parsed["problemAt"];
}

interface Placed extends Omit<Pipeline, "stages"> {
  stages: PlacedStage[];
}

/** A name maps to undefined when its file is broken, which has then been reported. */
type ByName<Value> = Map<string, Value | undefined>;

function readFile(origin: Origin, file: TextFile, problems: Problems): PipelineFile | undefined {
  const path = shownPath(origin, file.path);
  const name = pipelineNameOf(path);
  const parsed = /\s/.test(name)
    ? { file: path, message: "A pipeline's name is typed in commands, so it cannot hold spaces. Rename the file." }
    : parseFile({ ...file, path });
  if (isProblem(parsed)) return void problems.errors.push(parsed);
  const whole: Parsed = Array.isArray(parsed.value)
    ? { value: { stages: parsed.value }, problemAt: (at, message) => parsed.problemAt(at.slice(1), message) }
    : parsed;
  const { value: fields, invalid } = validate(pipelineSchema, whole);
  if (invalid) return void problems.errors.push(...invalid);
  if (fields.name && fields.name.toLowerCase() !== name) {
    const message = `A pipeline is named by its file, so this one is ${quote(name)}. Rename the file, or remove name.`;
    problems.warnings.push(whole.problemAt(["name"], message));
  }
  return { source: origin === "built-in" ? origin : path, fields, problemAt: whole.problemAt };
}

function readOrigin(origin: Origin, frozen: Frozen, problems: Problems): ByName<PipelineFile> {
  const files: ByName<PipelineFile> = new Map();
  for (const file of frozen.files[origin].filter(({ path }) => holdsPipeline(origin, path))) {
    const name = pipelineNameOf(file.path);
    const message = `Another file also holds the pipeline ${quote(name)}. Rename or remove one.`;
    if (files.has(name)) problems.errors.push({ file: shownPath(origin, file.path), message });
    else files.set(name, readFile(origin, file, problems));
  }
  return files;
}

/**
 * The base's stages, changed by name, and then the added ones. A stage added without `depends_on` runs after the base's
 * stages.
 */
function mergeStages(file: PipelineFile, base: readonly PlacedStage[]): PlacedStage[] {
  const merged = [...base];
  const after = lastNodes(base.map(({ stage }) => stage));
  for (const [index, fields] of file.fields.stages.entries()) {
    const position = base.findIndex((entry, at) => entry.stage.name === fields.name && merged[at] === entry);
    const placed: PlacedStage = {
      stage: defineStage(fields, base[position]?.stage, after),
      problemAt: (key, message) => file.problemAt(["stages", index, key], message),
    };
    if (position < 0) merged.push(placed);
    else merged[position] = placed;
  }
  // A cycle can close at an inherited stage, but it is this file that has to change.
  return merged.map((entry) =>
    base.includes(entry) ? { ...entry, problemAt: (_, message) => file.problemAt(["stages"], message) } : entry,
  );
}

function assemble(name: string, file: PipelineFile, base: Placed | undefined, problems: Problems): Placed {
  const stages = mergeStages(file, base?.stages ?? []);
  const errors = stageProblems(stages);
  if (stages.length === 0)
    errors.push(file.problemAt(["stages"], "The pipeline has no stages. List them under stages."));
  if (stages.length > LIMITS.stages) {
    errors.push(
      file.problemAt(
        ["stages"],
        `With those it extends, it has more than the limit of ${LIMITS.stages} stages. Remove some.`,
      ),
    );
  }
  problems.errors.push(...errors);
  return { name, description: file.fields.description ?? base?.description ?? "", source: file.source, stages };
}

/**
 * Resolves one origin's files. `extends` finds a pipeline among them first, and its own name among the earlier ones.
 */
function resolveOrigin(
  files: ByName<PipelineFile>,
  earlier: ByName<Placed>,
  check: (pipeline: Placed) => void,
  problems: Problems,
): ByName<Placed> {
  const resolved: ByName<Placed> = new Map();
  const baseOf = (name: string, file: PipelineFile, wanted: string, trail: string[]): Placed | undefined => {
    const fail = (message: string): undefined => void problems.errors.push(file.problemAt(["extends"], message));
    if (wanted === name || !files.has(wanted)) {
      const known = [...new Set([...earlier.keys(), ...[...files.keys()].filter((other) => other !== name)])];
      return earlier.has(wanted)
        ? earlier.get(wanted)
        : fail(`There is no pipeline ${quote(wanted)} to extend. ${suggest(wanted, known)}`);
    }
    if (!trail.includes(wanted)) return resolve(wanted, trail);
    return fail(`These pipelines extend each other in a cycle: ${[...trail, wanted].join(" → ")}. Remove one extends.`);
  };
  const resolve = (name: string, trail: string[]): Placed | undefined => {
    const file = files.get(name);
    if (resolved.has(name) || !file) return resolved.get(name);
    const wanted = file.fields.extends?.toLowerCase();
    const base = wanted ? baseOf(name, file, wanted, [...trail, name]) : undefined;
    const errorsBefore = problems.errors.length;
    const pipeline = wanted && !base ? undefined : assemble(name, file, base, problems);
    if (pipeline) check(pipeline);
    resolved.set(name, problems.errors.length === errorsBefore ? pipeline : undefined);
    return resolved.get(name);
  };
  return new Map([...files.keys()].map((name) => [name, resolve(name, [])]));
}

/** Every pipeline by name, undefined where it is broken. `writers` says for each agent whether it can write. */
export function loadPipelines(
  frozen: Frozen,
  writers: ReadonlyMap<string, boolean>,
  problems: Problems,
): ByName<Pipeline> {
  let all: ByName<Placed> = new Map();
  const check = ({ stages }: Placed): void =>
    void problems.errors.push(...stages.flatMap((stage) => agentProblems(stage, writers)));
  for (const origin of ORIGINS) {
    all = new Map([...all, ...resolveOrigin(readOrigin(origin, frozen, problems), all, check, problems)]);
  }
  return new Map(
    [...all].map(([name, placed]) => [name, placed && { ...placed, stages: placed.stages.map(({ stage }) => stage) }]),
  );
}
