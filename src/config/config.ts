import type { Severity } from "../core/finding.ts";
import type { PipelineKind } from "../core/stage-kinds.ts";
import type { BrowserStep, View } from "../core/step.ts";
import type { Database } from "../toolchain/databases.ts";
import type { DatabaseKind, Detected, ToolRanges } from "../toolchain/toolchain.ts";

/** `.github/orchestrate.yml`, with its defaults and under the operator's ceilings. */
export interface Settings {
  label: string;
  /** Further labels, in lower case, each with the pipeline that it starts. */
  labels: Record<string, string>;
  budgetUsd: number;
  maxFixLoops: number;
  blockingSeverity: Severity;
  approvePlan: boolean;
  fixCi: boolean;
  setupAgent: boolean;
  /** Logins, and teams as `org/slug`, without `@`. */
  reviewers: string[];
  protectedPaths: string[];
  maxParallelStages: number;
  commandTimeoutSeconds: number;
  /** The commands that are set, for `resolveCommands`. An empty list turns one off. */
  commands?: Partial<Pick<Commands, "install" | "check" | "test" | "dev">>;
  /** The model for each agent named. They are already applied to `Profile.model`. */
  models?: Record<string, string>;
  tools?: ToolRanges;
  app: {
    directory: string;
    url?: string;
    env: Record<string, string>;
    /** Whether an example is copied to `.env`. This and the next three are detected unless they are set. */
    envFile?: boolean;
    databases?: DatabaseKind[];
    seed?: string[];
    /** For each path, a port, and after it any path that replaces the prefix: `3000` or `3000/v1`. */
    proxy?: Record<string, string>;
    services: string[];
    setup: string[];
    login: BrowserStep[];
    routes: string[];
    /** The entries of `app.routes` that have steps. */
    views: View[];
    startTimeoutSeconds: number;
  };
  ui: { ignore: { rule?: string; route?: string; selector?: string }[] };
  tests: { junit?: string; mutants: number; mutationSeconds: number; standingSeconds: number };
  swarm: { scanners: number; scannerTimeoutSeconds: number; debateRounds: number };
  review: { auto: boolean; label: string; onPush: boolean };
}

/** The commands, set or detected, which run in `app.directory`. An empty list means that there is none. */
export interface Commands extends Omit<Detected, "needs" | "rendersPages"> {
  /** Commands that copy an example of the app's variables to `.env`, before the install. */
  envFiles?: string[];
  /** The team's own install, if it may do anything with the sources. It is kept for the very same sources only. */
  installScript?: string[];
  /** Commands of `install` whose failure is only a note. */
  optionalInstall?: string[];
  databases?: Database[];
  /** The databases' addresses and made-up secrets. Granted secrets and `app.env` win over them. */
  env?: Record<string, string>;
  proxy?: Settings["app"]["proxy"];
  /** A folder of static pages inside `app.directory`, when there is no `dev` command. */
  staticDir?: string;
}

export type McpServer = {
  name: string;
  /** True for the operator's own server, which runs outside the sandbox. */
  trusted: boolean;
  /** Globs over its tools' own names, which no agent gets. */
  disabledTools?: string[];
} & (
  | { transport: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { transport: "http"; url: string; headers: Record<string, string> }
);

export const TOOL_NAMES = [
  "read",
  "write",
  "edit",
  "search",
  "glob",
  "shell",
  "browser",
  "subagent",
  "implement_ticket",
] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

export interface Profile {
  name: string;
  description: string;
  /** "built-in", or the file that it came from. */
  source: string;
  prompt: string;
  /** An alias or an id, with the settings' `models` applied. */
  model: string;
  effort: "low" | "medium" | "high";
  tools: ToolName[];
  /** When set, the shell runs only single commands that start with one of these. */
  shellPrefixes?: string[];
  /** When set, its `subagent` tool starts only these roles. */
  subagentRoles?: string[];
  /** Globs over `mcp__<server>__<tool>`. */
  mcpTools: { allow: string[]; deny: string[] };
  /** The operator's servers and the profile's own, with variables expanded as far as the operator allows. */
  mcpServers: McpServer[];
  /** True if the agent's changes are committed. Otherwise it is a reader, and only its notes are kept. */
  writer: boolean;
}

export interface StageDefinition {
  name: string;
  kind: PipelineKind;
  /** Always set for `agent` and `gate`. Other kinds have a default. */
  role?: string;
  prompt?: string;
  /** For kind `command`. */
  command?: string;
  dependsOn: string[];
  onPartial: "block" | "continue";
  /** Runs only when the plan has work of that sort. */
  when?: "backend" | "frontend" | "other";
  /** Who fixes its findings, unless a finding names someone. */
  fixAgent?: string;
  maxFixLoops?: number;
}

export interface Pipeline {
  name: string;
  description: string;
  source: string;
  stages: StageDefinition[];
}

export interface Problem {
  file: string;
  line?: number;
  /** The cause and the fix. */
  message: string;
}

export interface Config {
  settings: Settings;
  profiles: Map<string, Profile>;
  pipelines: Map<string, Pipeline>;
  /** Any error stops a run before it spends anything. */
  errors: Problem[];
  warnings: Problem[];
}
