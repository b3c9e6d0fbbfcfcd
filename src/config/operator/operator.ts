import type { Environment } from "../../core/environment.ts";
import type { ModelSettings } from "../../model/model-settings.ts";
import type { SandboxPolicy } from "../../sandbox/sandbox.ts";
import type { ToolStore } from "../../toolchain/supply.ts";
import type { Identity } from "../../workspace/workspace.ts";
import type { McpServer } from "../config.ts";

/** What the operator gives the repositories that match `repository`, a glob over `owner/name`. */
export interface Grant {
  repository: string;
  secrets: Record<string, string>;
  hosts: string[];
  services: SandboxPolicy["services"];
}

/** The environment and the operator's files, read once. Its numbers are ceilings that a repository cannot raise. */
export interface Operator {
  dataDir: string;
  hostEnv: Environment;
  model: ModelSettings;
  /** The browser's path, when it is not to be looked for. */
  browser?: string;
  sandbox: Pick<SandboxPolicy, "mode" | "allowedHosts" | "toolchains" | "memoryMb" | "processes">;
  tools: ToolStore;
  grants: Grant[];
  /** The operator's own profiles, and pipelines in its `pipelines/`. */
  agentsDir?: string;
  mcpServers: McpServer[];
  /** For each variable, the addresses that a repository's MCP configuration may send it to. */
  mcpVariables: Record<string, string[]>;
  maxBudgetUsd: number;
  dailyBudgetUsd: number;
  runTimeLimitMs: number;
  signing?: { key: string; identity: Identity };
  /** Every secret value above, and the App's, for redaction. */
  secrets: string[];
}
