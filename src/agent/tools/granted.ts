import type { ToolName } from "../../config/config.ts";
import type { Redact } from "../../core/redact.ts";
import type { AgentTask, Tool } from "../agent.ts";
import { browserTools } from "./browser.ts";
import { readTool } from "./read.ts";
import { globTool, searchTool } from "./search.ts";
import { shellTool } from "./shell.ts";
import { editTool, writeTool } from "./write.ts";

/** The tools that the profile grants, and the caller's. A tool that is not here cannot be called. */
export function grantedTools(task: AgentTask<unknown>, redact: Redact): Tool[] {
  const { tree, access, profile } = task;
  const all: [ToolName, Tool[]][] = [
    ["read", [readTool(tree, redact)]],
    ["write", [writeTool(tree, access, redact)]],
    ["edit", [editTool(tree, access)]],
    ["search", [searchTool(tree)]],
    ["glob", [globTool(tree)]],
    ["shell", [shellTool(tree, profile.shellPrefixes)]],
    ["browser", task.driver ? browserTools(task.driver.bind(task)) : []],
  ];
  return [...all.flatMap(([name, tools]) => (profile.tools.includes(name) ? tools : [])), ...(task.extraTools ?? [])];
}
