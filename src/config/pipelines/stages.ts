import { graphProblems } from "../../core/graph.ts";
import { factsOf, PIPELINE_KINDS, type PipelineKind } from "../../core/stage-kinds.ts";
import type { Problem, StageDefinition } from "../config.ts";
import { quote, suggest } from "../parsing/problem.ts";
import type { StageFields } from "./pipeline-schema.ts";

/** A stage, and the way back to the lines that it came from. */
export interface PlacedStage {
  stage: StageDefinition;
  problemAt(key: keyof StageFields, message: string): Problem;
}

const ROLE_KINDS = PIPELINE_KINDS.filter((kind) => factsOf(kind).namedByRole);

function kindOf(fields: StageFields, base: PipelineKind | undefined): PipelineKind {
  if (fields.kind) return fields.kind;
  if (fields.command) return "command";
  const named = ROLE_KINDS.find((kind) => kind === fields.role);
  if (named) return named;
  if (base && !factsOf(base).needsRole) return base;
  return (fields.gate ?? base === "gate") ? "gate" : "agent";
}

/** The stage that these fields make, by themselves or over the stage of that name in an extended pipeline. */
export function defineStage(fields: StageFields, base: StageDefinition | undefined, after: string[]): StageDefinition {
  const kind = kindOf(fields, base?.kind);
  const role =
    fields.role ??
    (factsOf(kind).runsCommand || ROLE_KINDS.includes(kind) !== ROLE_KINDS.includes(base?.kind ?? kind)
      ? undefined
      : base?.role);
  return {
    name: fields.name,
    kind,
    role: role === kind && ROLE_KINDS.includes(kind) ? undefined : role,
    prompt: fields.prompt ?? base?.prompt,
    command: fields.command ?? (factsOf(kind).runsCommand ? base?.command : undefined),
    dependsOn: [...new Set(fields.depends_on ?? base?.dependsOn ?? after)],
    onPartial: fields.on_partial ?? base?.onPartial ?? "block",
    when: fields.when ?? base?.when,
    fixAgent: fields.fix_agent ?? base?.fixAgent,
    maxFixLoops: fields.max_fix_loops ?? base?.maxFixLoops,
  };
}

function shapeProblems({ stage, problemAt }: PlacedStage): Problem[] {
  const lead = `The stage ${quote(stage.name)}`;
  if (factsOf(stage.kind).needsRole && !stage.role) {
    return [problemAt("name", `${lead} has nothing to do. Give it a role or a command.`)];
  }
  if (!factsOf(stage.kind).runsCommand) {
    return stage.command
      ? [problemAt("command", `${lead} is of kind ${stage.kind}, which runs no command. Remove one of them.`)]
      : [];
  }
  if (!stage.command) return [problemAt("kind", `${lead} is of kind command. Give it a command.`)];
  return stage.role
    ? [problemAt("role", `${lead} has both a command and a role. To say who fixes a failure, use fix_agent.`)]
    : [];
}

/** What keeps these stages from running, their agents aside. */
export function stageProblems(placed: readonly PlacedStage[]): Problem[] {
  const byName = new Map(placed.map((entry) => [entry.stage.name, entry]));
  const ofGraph = graphProblems(placed.map(({ stage }) => stage)).flatMap((problem) => {
    const at = byName.get(problem.name)?.problemAt;
    if (!at) return [];
    if (problem.kind === "duplicate") return at("name", `Two stages are named ${quote(problem.name)}. Rename one.`);
    if (problem.kind === "cycle") {
      return at(
        "depends_on",
        `These stages wait for each other in a cycle: ${problem.path.join(" → ")}. Remove one of the dependencies.`,
      );
    }
    const others = [...byName.keys()].filter((name) => name !== problem.name);
    const cure = others.length > 0 ? suggest(problem.dependency, others) : "Add it, or remove the dependency.";
    return at(
      "depends_on",
      `The stage ${quote(problem.name)} depends on ${quote(problem.dependency)}, which is not a stage. ${cure}`,
    );
  });
  return [...placed.flatMap(shapeProblems), ...ofGraph];
}

const CALLED_BY_FIX_LOOPS = ["debug", "fixer", "backend", "frontend", "implementer"];

export function agentsOf({ kind, role, fixAgent }: StageDefinition): string[] {
  const named = [role, fixAgent].filter((name) => name !== undefined);
  return [...named, ...(factsOf(kind).agents ?? []), ...CALLED_BY_FIX_LOOPS];
}

/** Names that are no agent, and fix agents that cannot write. */
export function agentProblems({ stage, problemAt }: PlacedStage, writers: ReadonlyMap<string, boolean>): Problem[] {
  const problems: Problem[] = [];
  if (stage.role && !writers.has(stage.role)) {
    const cure = suggest(stage.role, new Set([...writers.keys(), ...ROLE_KINDS]));
    problems.push(problemAt("role", `There is no agent ${quote(stage.role)}. ${cure}`));
  }
  if (stage.fixAgent && !writers.get(stage.fixAgent)) {
    const able = [...writers].filter(([, writes]) => writes).map(([name]) => name);
    const message = writers.has(stage.fixAgent)
      ? `${quote(stage.fixAgent)} cannot write, so it cannot fix anything. Name an agent that has write or edit.`
      : `There is no agent ${quote(stage.fixAgent)}. ${suggest(stage.fixAgent, able)}`;
    problems.push(problemAt("fix_agent", message));
  }
  return problems;
}
