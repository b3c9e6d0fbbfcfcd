import pLimit from "p-limit";
import type { AgentRuntime, AgentTask } from "../../agent/agent.ts";
import { runAgent } from "../../agent/run-agent.ts";
import type { Driver } from "../../browser/browser.ts";
import type { Profile, StageDefinition } from "../../config/config.ts";
import { sumUsage } from "../../core/budget.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { AgentRun } from "../../core/stage-record.ts";
import type { TranscriptEntry } from "../../core/transcript.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { AppLease } from "../../testbed/apps.ts";
import type { Testbed } from "../../testbed/testbed.ts";
import type { StageReport } from "../findings/report.ts";
import type { WorkTree } from "../git/work-tree.ts";
import type { RunState } from "../run/state.ts";
import type { Team } from "../run/team.ts";
import { delegationTools } from "./delegation.ts";
import type { Question } from "./question.ts";

/** How stale the run page's copy of a transcript may get. */
const TRANSCRIPT_INTERVAL_MS = 10_000;

export interface AgentsParts {
  runtime: AgentRuntime;
  run: RunState;
  definition: StageDefinition;
  report: StageReport;
  tree: WorkTree;
  team: Team;
  testbed: Testbed;
}

interface AgentLog {
  listeners: Pick<AgentTask<unknown>, "onUsage" | "onTranscript">;
  end(status: AgentRun["status"]): Promise<void>;
}

/** Asks agents on behalf of one stage, and puts their cost and transcripts on that stage's record. */
export class Agents {
  readonly #parts: AgentsParts;

  constructor(parts: AgentsParts) {
    this.#parts = parts;
  }

  ask<Answer>(question: Question<Answer>): Promise<Answer> {
    const { tree, testbed } = this.#parts;
    const { profile, writer, lease } = question;
    const runsCode = profile.tools.includes("shell") || profile.mcpServers.some((server) => !server.trusted);
    const withApp = (files: Tree): Promise<Answer> =>
      lease
        ? this.#converse(question, files, lease)
        : testbed.apps.lease((own) => this.#converse(question, files, own));
    return writer ? withApp(writer.files()) : tree.lendToReader(runsCode, withApp);
  }

  async #converse<Answer>(question: Question<Answer>, files: Tree, lease: AppLease): Promise<Answer> {
    const { runtime, run, definition, report, tree, team, testbed } = this.#parts;
    const { profile, prompt } = question;
    const label = question.label ?? profile.name;
    const book = await tree.rules();
    const role = factsOf(definition.kind).givesVerdict && !question.writer ? "reviewers" : "builders";
    // Lessons are advice on the work. An agent that rules on a guard or on a finding is not given them.
    const lessons = question.writer || question.takesLessons ? team.lessons() : [];
    const log = this.#startLog(label, profile);
    const delegation = delegationTools({ run, definition, parent: question, lease, ask: (sub) => this.ask(sub) });
    try {
      const { answer, conversation } = await runAgent(runtime, {
        ...question,
        ...log.listeners,
        tree: files,
        access: question.writer ? "write" : "read",
        prompt: [
          ...(typeof prompt === "string" ? [{ type: "text" as const, text: prompt }] : prompt),
          ...(question.pictures ?? []),
        ],
        resume: question.resumable ? report.stage.conversations[label] : undefined,
        extraTools: [...(question.tools ?? []), ...delegation],
        driver: question.driver ?? ((await testbed.installer.hasApp()) ? this.#freshPage(lease) : undefined),
        async verify(given) {
          // Verifying an answer may run a command or ask another agent, and either may need the ports.
          if (!question.lease && question.verify) await lease.release();
          return question.verify?.(given);
        },
        afterChange: await question.writer?.watch(),
        changedFiles: async () => (await tree.diff()).map((file) => file.path),
        rules: { ...book, rules: [...lessons, ...book.rules.filter(({ audience = role }) => audience === role)] },
        about: question.about ?? (role === "reviewers" ? run.record.files.map(({ path }) => path) : []),
        signal: run.signal,
      });
      if (conversation) report.stage.conversations[label] = conversation;
      await log.end("answered");
      return answer;
    } catch (error) {
      await log.end("failed");
      throw error;
    }
  }

  /** The page for an agent's browser tools. The app is started again whenever the agent has edited a file. */
  #freshPage(lease: AppLease): () => Promise<Driver> {
    let shown: string | undefined;
    return async () => {
      const state = await this.#parts.tree.state();
      if (state !== shown) await lease.release();
      shown = state;
      return lease.driver();
    };
  }

  #startLog(label: string, profile: Profile): AgentLog {
    const { runtime, run, report } = this.#parts;
    const model = runtime.model.resolve(profile.model);
    const round = report.stage.rounds.length;
    const agent: AgentRun = { label, model, status: "running", round, usage: sumUsage([]) };
    report.stage.agents.push(agent);
    run.showProgress();

    const entries: TranscriptEntry[] = [];
    const inOrder = pLimit(1);
    let savedAt = Date.now();
    const save = (): Promise<void> => {
      savedAt = Date.now();
      return inOrder(async () => {
        try {
          agent.transcript = await runtime.blobs.put(JSON.stringify(entries));
        } catch {
          run.note(`The transcript of ${label} could not be stored.`);
        }
        run.showProgress();
      });
    };
    return {
      listeners: {
        onUsage(usage) {
          agent.usage = sumUsage([agent.usage, usage]);
          run.addCost(usage.costUsd);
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
}
