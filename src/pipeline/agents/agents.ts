import type { z } from "zod";
import type { AgentTask, Part, Tool } from "../../agent/agent.ts";
import { runAgent } from "../../agent/run-agent.ts";
import type { Driver } from "../../browser/browser.ts";
import type { Profile } from "../../config/config.ts";
import { sumUsage } from "../../core/budget.ts";
import { Fault } from "../../core/fault.ts";
import type { AgentRun } from "../../core/stage-record.ts";
import type { TranscriptEntry } from "../../core/transcript.ts";
import type { AppSession } from "../../testbed/apps.ts";
import { filesAt } from "../../workspace/workspace.ts";
import { changeOf, type Run, type StageRun } from "../context.ts";
import { writersTree } from "../git/test-runs.ts";
import { delegationTools } from "./delegation.ts";

/** How stale the run page's copy of a transcript may get. */
const TRANSCRIPT_INTERVAL_MS = 10_000;

export interface Question<Answer> extends Pick<AgentTask<Answer>, "verify" | "timeLimitMs" | "onStreaming" | "driver"> {
  profile: Profile;
  /** Its name in the record, when one profile has several conversations. */
  label?: string;
  prompt: string | Part[];
  pictures?: Part[];
  answer: z.ZodType<Answer>;
  /** Only for a caller that holds the lock on the tree. */
  writes?: boolean;
  /** Goes on with the stage's earlier conversation of this label, if there is one, and keeps it for the next time. */
  resumable?: boolean;
  tools?: Tool[];
  /** How many agents have delegated on the way here. */
  depth?: number;
}

export function profileOf(run: Run, name: string): Profile {
  const profile = run.config.profiles.get(name);
  if (profile) return profile;
  const remedy = `Use one of: ${[...run.config.profiles.keys()].join(", ")}.`;
  throw new Fault("unknown-agent", `There is no agent named "${name}".`, remedy);
}

/** One agent's failure, which a stage may be able to do without. */
export function isAgentFault(error: unknown): error is Fault {
  return error instanceof Fault && error.reach === "agent";
}

/** Has one agent answer, in the tree that its rights allow, and puts its cost and transcript on the record. */
export async function ask<Answer>(at: StageRun, question: Question<Answer>): Promise<Answer> {
  const { run, stage } = at;
  const { profile, prompt, writes } = question;
  const label = question.label ?? profile.name;
  if (writes) await run.testbed.install();
  const runsCode = profile.tools.includes("shell") || profile.mcpServers.some((server) => !server.trusted);
  const scratch = !writes && runsCode ? await run.testbed.scratch() : undefined;
  const log = logAgent(at, label, profile);
  try {
    const { answer, conversation } = await run.testbed.withSession(async (session) =>
      runAgent(run.agents, {
        ...question,
        ...log.listeners,
        tree: scratch ?? writersTree(run),
        access: writes ? "write" : "read",
        prompt: [
          ...(typeof prompt === "string" ? [{ type: "text" as const, text: prompt }] : prompt),
          ...(question.pictures ?? []),
        ],
        resume: question.resumable ? stage.conversations[label] : undefined,
        extraTools: [...(question.tools ?? []), ...delegationTools(at, question, () => session.release())],
        driver: question.driver ?? ((await run.testbed.hasApp()) ? freshPage(run, session) : undefined),
        changedFiles: async () => (await changeOf(run)).map((file) => file.path),
        // From the base, so that a change cannot instruct its own reviewers.
        conventions: filesAt(run.repository, run.record.git.base ?? run.workspace.head()),
        signal: run.signal,
      }),
    );
    if (conversation) stage.conversations[label] = conversation;
    await log.end("answered");
    return answer;
  } catch (error) {
    await log.end("failed");
    throw error;
  } finally {
    await scratch?.dispose();
  }
}

/** The page for an agent's browser tools. The app is started again whenever the agent has edited a file. */
function freshPage(run: Run, session: AppSession): () => Promise<Driver> {
  let shown: string | undefined;
  return async () => {
    const snapshot = await run.workspace.snapshot();
    if (snapshot !== shown) await session.release();
    shown = snapshot;
    return session.driver();
  };
}

interface AgentLog {
  listeners: Pick<AgentTask<unknown>, "onUsage" | "onTranscript">;
  end(status: AgentRun["status"]): Promise<void>;
}

function logAgent({ run, stage }: StageRun, label: string, profile: Profile): AgentLog {
  const model = run.agents.model.resolve(profile.model);
  const agent: AgentRun = { label, model, status: "running", usage: sumUsage([]) };
  stage.agents.push(agent);
  run.host.progress(run.record);

  const entries: TranscriptEntry[] = [];
  let savedAt = Date.now();
  let saving = Promise.resolve();
  const save = (): Promise<void> => {
    savedAt = Date.now();
    saving = saving.then(async () => {
      try {
        agent.transcript = await run.host.blobs.put(JSON.stringify(entries));
      } catch {
        run.agents.warn(`The transcript of ${label} could not be stored.`);
      }
      run.host.progress(run.record);
    });
    return saving;
  };
  return {
    listeners: {
      onUsage(usage) {
        agent.usage = sumUsage([agent.usage, usage]);
        run.record.costUsd += usage.costUsd;
        run.host.progress(run.record);
      },
      onTranscript(entry) {
        entries.push(entry);
        if (Date.now() - savedAt > TRANSCRIPT_INTERVAL_MS) void save();
      },
    },
    end(status) {
      agent.status = status;
      return save();
    },
  };
}
