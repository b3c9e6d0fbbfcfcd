import { z } from "zod";
import type { Tool, ToolResult } from "../../agent/agent.ts";
import { defineTool } from "../../agent/tools/define.ts";
import type { Profile, StageDefinition } from "../../config/config.ts";
import { covers } from "../../config/profiles/mcp-globs.ts";
import { renderPrompt } from "../../config/prompts.ts";
import { Fault } from "../../core/fault.ts";
import { type GraphProblem, graphProblems } from "../../core/graph.ts";
import { LIMITS } from "../../core/limits.ts";
import { runGraph } from "../../core/run-graph.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import { TreeLock } from "../../core/tree-lock.ts";
import type { AppLease } from "../../testbed/apps.ts";
import { MEMORY_FOLDER } from "../../workspace/workspace.ts";
import type { Writer } from "../git/writer.ts";
import type { RunState } from "../run/state.ts";
import { reportAnswer } from "./answers.ts";
import { type Ask, isAgentFault, type Question } from "./question.ts";

const SUBAGENT_STAGES = 12;

/** An agent that may hand work on, and what it needs for that. */
export interface Delegator {
  run: RunState;
  definition: StageDefinition;
  parent: Pick<Question<unknown>, "profile" | "writer" | "depth">;
  /** The parent's lease on the app, which its subagents may need. */
  lease: AppLease;
  ask: Ask;
}

const graphSchema = z.object({
  task: z.string().describe("The goal, which every stage is told"),
  stages: z
    .array(
      z.object({ name: z.string(), role: z.string(), prompt: z.string(), depends_on: z.array(z.string()).default([]) }),
    )
    .min(1)
    .max(SUBAGENT_STAGES),
});

/** The tools with which an agent hands work on. */
export function delegationTools(delegator: Delegator): Tool[] {
  const { run, parent, lease } = delegator;
  const tools: Tool[] = [];
  if (parent.profile.tools.includes("subagent") && (parent.depth ?? 0) < LIMITS.subagentDepth) {
    const roles = rolesFor(run, parent.profile).map((role) => `${role.name}: ${role.description.slice(0, 120)}`);
    tools.push(
      defineTool({
        name: "subagent",
        description: renderPrompt("subagent-tool", { roles }),
        schema: graphSchema,
        ordered: true,
        run: (graph) => lease.release().then(() => runSubagents(delegator, graph)),
      }),
    );
  }
  if (parent.profile.tools.includes("implement_ticket") && mayStartRuns(delegator)) tools.push(ticketTool(run));
  return tools;
}

/** A child run writes to the repository, so a reader may start one only as the agent of a stage that reviews nothing. */
function mayStartRuns({ run, definition, parent: { profile, writer, depth = 0 } }: Delegator): boolean {
  const works = factsOf(definition.kind).doesTask === true && (depth > 0 || profile.name === definition.role);
  return run.canStartChildRuns() && (writer !== undefined || works);
}

function rolesFor(run: RunState, profile: Profile): Profile[] {
  return [...run.config.profiles.values()].filter(({ name }) => profile.subagentRoles?.includes(name) ?? true);
}

async function runSubagents({ run, parent, ask }: Delegator, graph: z.infer<typeof graphSchema>): Promise<ToolResult> {
  const { settings } = run.config;
  const roles = new Set(rolesFor(run, parent.profile).map(({ name }) => name));
  const nodes = graph.stages.map((stage) => ({ ...stage, dependsOn: stage.depends_on }));
  const problems = [
    ...graphProblems(nodes).map(describeProblem),
    ...nodes.filter((node) => !roles.has(node.role)).map((node) => `You have no role "${node.role}".`),
  ];
  if (problems.length > 0) return { content: `Nothing was run. ${problems.join(" ")}`, isError: true };

  // Subagents work under their parent's lock on the tree, so they only take turns among themselves.
  const lock = new TreeLock();
  const outcomes = new Map<string, string>();
  await runGraph(nodes, {
    limit: settings.maxParallelStages,
    blocked: (node, cause) => outcomes.set(node.name, `Not run, because ${cause} failed.`),
    async run(node) {
      const profile = withinRights(run.profile(node.role), parent.profile);
      const writer = profile.writer ? parent.writer : undefined;
      const results = node.dependsOn.map((name) => ({ name, summary: outcomes.get(name) }));
      const prompt = renderPrompt("subagent", { goal: graph.task, assignment: node.prompt, results });
      const label = `${parent.profile.name}/${node.name}`;
      const question = { profile, label, prompt, answer: reportAnswer, writer, depth: (parent.depth ?? 0) + 1 };
      try {
        const work = (): Promise<z.infer<typeof reportAnswer>> => ask(question);
        const { summary } = await (writer
          ? lock.write(() => wholeOrNothing(writer, node.name, work))
          : lock.read(work));
        outcomes.set(node.name, summary);
        return "continue";
      } catch (error) {
        if (!isAgentFault(error)) throw error;
        const saved = ` Its changes were taken back. If it made any, \`git apply ${patchOf(node.name)}\` restores them.`;
        outcomes.set(node.name, `Failed: ${error.message}${writer ? saved : ""}`);
        return "block";
      }
    },
  });
  return { content: nodes.map((node) => `## ${node.name}\n${outcomes.get(node.name)}`).join("\n\n") };
}

function patchOf(stage: string): string {
  return `${MEMORY_FOLDER}/unfinished/${stage.replace(/\W/g, "-")}.patch`;
}

/** Moves a failed subagent's edits to the notes, or half of its work would go into its parent's commit unseen. */
async function wholeOrNothing<T>(writer: Writer, stage: string, work: () => Promise<T>): Promise<T> {
  const before = await writer.snapshot();
  try {
    return await work();
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    const patch = await writer.exportChanges(before, (await writer.collectCommittable(before)).changes);
    if (patch.length > 0) await writer.files().writeFile(patchOf(stage), patch);
    await writer.restore(before);
    throw error;
  }
}

function describeProblem(problem: GraphProblem): string {
  if (problem.kind === "duplicate") return `Two stages are named "${problem.name}".`;
  if (problem.kind === "cycle") return `These stages wait for each other: ${problem.path.join(", ")}.`;
  return `"${problem.name}" depends on "${problem.dependency}", which is not a stage.`;
}

/** A subagent's profile, cut down to what its parent may do. */
export function withinRights(child: Profile, parent: Profile): Profile {
  const common = (a: string[], b: string[], includes: (wide: string, narrow: string) => boolean): string[] => [
    ...a.filter((narrow) => b.some((wide) => includes(wide, narrow))),
    ...b.filter((narrow) => a.some((wide) => includes(wide, narrow))),
  ];
  const shellPrefixes =
    child.shellPrefixes && parent.shellPrefixes
      ? common(child.shellPrefixes, parent.shellPrefixes, (wide, narrow) => `${narrow} `.startsWith(`${wide} `))
      : (child.shellPrefixes ?? parent.shellPrefixes);
  const tools = child.tools.filter(
    (tool) => parent.tools.includes(tool) && (tool !== "shell" || shellPrefixes?.length !== 0),
  );
  return {
    ...child,
    tools,
    subagentRoles:
      parent.subagentRoles?.filter((role) => child.subagentRoles?.includes(role) ?? true) ?? child.subagentRoles,
    writer: child.writer && (tools.includes("write") || tools.includes("edit")),
    shellPrefixes,
    mcpServers: parent.mcpServers.filter((server) => child.mcpServers.some(({ name }) => name === server.name)),
    mcpTools: {
      allow: common(child.mcpTools.allow, parent.mcpTools.allow, covers),
      deny: [...child.mcpTools.deny, ...parent.mcpTools.deny],
    },
  };
}

function ticketTool(run: RunState): Tool {
  return defineTool({
    name: "implement_ticket",
    description:
      "Start an independent run, with its own branch and pull request, for an issue of this repository or for a new " +
      "sub-issue. Returns at once; you do not get its result.",
    schema: z.object({
      issue: z.number().int().positive().optional().describe("An existing issue. Leave it out to create a sub-issue"),
      title: z.string().trim().optional().describe("The new sub-issue's title"),
      body: z.string().default("").describe("All that the other run needs to know"),
    }),
    ordered: true,
    async run({ issue, title, body }) {
      const ticket = issue === undefined ? title && { title, body } : { issue, instructions: body || undefined };
      if (!ticket) return { content: "Give either `issue` or `title`.", isError: true };
      try {
        return { content: `Started: ${await run.startChildRun(ticket)}` };
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        return { content: `${error.message} ${error.remedy}`, isError: true };
      }
    },
  });
}
