import { z } from "zod";
import type { Tool, ToolResult } from "../../agent/agent.ts";
import { defineTool } from "../../agent/tools/define.ts";
import type { Profile } from "../../config/config.ts";
import { covers } from "../../config/profiles/mcp-globs.ts";
import { renderPrompt } from "../../config/prompts.ts";
import { Fault } from "../../core/fault.ts";
import { type GraphProblem, graphProblems } from "../../core/graph.ts";
import { LIMITS } from "../../core/limits.ts";
import { runGraph } from "../../core/run-graph.ts";
import { TreeLock } from "../../core/tree-lock.ts";
import type { Run, StageRun } from "../context.ts";
import { ask, isAgentFault, profileOf } from "./agents.ts";
import { reportAnswer } from "./answers.ts";

const SUBAGENT_STAGES = 12;

interface Parent {
  profile: Profile;
  writes?: boolean;
  depth?: number;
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

/** The tools with which an agent hands work on. `stepAside` frees the app, which its subagents may need. */
export function delegationTools(at: StageRun, parent: Parent, stepAside: () => Promise<void>): Tool[] {
  const tools: Tool[] = [];
  if (parent.profile.tools.includes("subagent") && (parent.depth ?? 0) < LIMITS.subagentDepth) {
    const roles = rolesFor(at.run, parent).map((role) => `${role.name}: ${role.description.slice(0, 120)}`);
    tools.push(
      defineTool({
        name: "subagent",
        description: renderPrompt("subagent-tool", { roles }),
        schema: graphSchema,
        ordered: true,
        run: (graph) => stepAside().then(() => runSubagents(at, parent, graph)),
      }),
    );
  }
  if (parent.profile.tools.includes("implement_ticket") && mayStartRuns(at, parent)) tools.push(ticketTool(at.run));
  return tools;
}

/** A child run writes to the repository, so a reader may start one only as the agent of a stage that reviews nothing. */
function mayStartRuns({ run, definition }: StageRun, { profile, writes, depth = 0 }: Parent): boolean {
  const works = definition.kind === "agent" && (depth > 0 || profile.name === definition.role);
  return run.host.implementTicket !== undefined && run.record.mayCommit && (writes === true || works);
}

function rolesFor(run: Run, { profile }: Parent): Profile[] {
  return [...run.config.profiles.values()].filter(({ name }) => profile.subagentRoles?.includes(name) ?? true);
}

async function runSubagents(at: StageRun, parent: Parent, graph: z.infer<typeof graphSchema>): Promise<ToolResult> {
  const { settings } = at.run.config;
  const roles = new Set(rolesFor(at.run, parent).map(({ name }) => name));
  const nodes = graph.stages.map((stage) => ({ ...stage, dependsOn: stage.depends_on }));
  const problems = [
    ...graphProblems(nodes).map(describeProblem),
    ...nodes.filter((node) => !roles.has(node.role)).map((node) => `You have no role "${node.role}".`),
  ];
  if (problems.length > 0) return { content: `Nothing was run. ${problems.join(" ")}`, isError: true };

  // The parent holds the run's lock and lends it, so its subagents only take turns among themselves.
  const lock = new TreeLock();
  const outcomes = new Map<string, string>();
  await runGraph(nodes, {
    limit: settings.maxParallelStages,
    blocked: (node, cause) => outcomes.set(node.name, `Not run, because ${cause} failed.`),
    async run(node) {
      const profile = withinRights(profileOf(at.run, node.role), parent.profile);
      const writes = Boolean(parent.writes) && profile.writer;
      const results = node.dependsOn.map((name) => ({ name, summary: outcomes.get(name) }));
      const prompt = renderPrompt("subagent", { goal: graph.task, assignment: node.prompt, results });
      const label = `${parent.profile.name}/${node.name}`;
      const question = { profile, label, prompt, answer: reportAnswer, writes, depth: (parent.depth ?? 0) + 1 };
      try {
        const work = (): Promise<z.infer<typeof reportAnswer>> => ask(at, question);
        const { summary } = await (writes ? lock.write(() => wholeOrNothing(at.run, work)) : lock.read(work));
        outcomes.set(node.name, summary);
        return "continue";
      } catch (error) {
        if (!isAgentFault(error)) throw error;
        outcomes.set(node.name, `Failed: ${error.message}${writes ? " Its changes were taken back." : ""}`);
        return "block";
      }
    },
  });
  return { content: nodes.map((node) => `## ${node.name}\n${outcomes.get(node.name)}`).join("\n\n") };
}

/** Half of a subagent's work would otherwise go into its parent's commit, unseen. */
async function wholeOrNothing<T>({ workspace }: Run, work: () => Promise<T>): Promise<T> {
  const before = await workspace.snapshot();
  try {
    return await work();
  } catch (error) {
    if (isAgentFault(error)) await workspace.restore(before);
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

function ticketTool(run: Run): Tool {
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
        const child = await run.host.implementTicket?.(ticket);
        if (child && !run.record.children.some(({ id }) => id === child.id)) run.record.children.push(child);
        await run.checkpoint();
        return { content: `Started: ${child?.url}` };
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        return { content: `${error.message} ${error.remedy}`, isError: true };
      }
    },
  });
}
