import { z } from "zod";
import { resolveCommands } from "../../config/detect.ts";
import { renderPrompt } from "../../config/prompts.ts";
import { detectedSettings, weakerThanDetected, withSetup } from "../../config/settings/setup.ts";
import { type TrialOptions, type TrialResult, trialStart } from "../../testbed/trial-start.ts";
import { filesAt } from "../../workspace/workspace.ts";
import { listOf } from "../agents/briefing.ts";

const LOG_CHARACTERS = 12_000;

const answer = z.object({
  settings: z.string().nullish().describe("The settings as YAML. Leave it out to give up."),
  explanation: z.string().describe("In one or two sentences: what was missing, or why it cannot work here."),
});
export type Proposal = z.infer<typeof answer>;

export interface SetupQuestion {
  prompt: string;
  answer: typeof answer;
  verify(proposal: Proposal): Promise<string | undefined>;
}

type Evidence = Pick<TrialResult, "failures" | "log" | "notes">;

function shown({ failures, notes, log }: Evidence): Evidence {
  return { failures, notes, log: log.slice(-LOG_CHARACTERS) };
}

/**
 * What to ask the set-up agent. An answer with settings gets through `verify` only when a clean checkout installs,
 * checks, tests and starts with them. The prompt holds no task text, so that an issue's author cannot choose the checks.
 */
export async function setupQuestion(trial: TrialOptions, failed: Evidence): Promise<SetupQuestion> {
  const source = filesAt(trial.repository, trial.commit);
  const detected = await resolveCommands(source, trial.settings);
  const values = { detected: detectedSettings(detected).trim(), files: listOf(await source.list(), "\n") };
  return {
    prompt: renderPrompt("setup", { ...values, ...shown(failed) }),
    answer,
    async verify({ settings: text }) {
      if (!text?.trim()) return undefined;
      const settings = withSetup(trial.settings, text);
      if (typeof settings === "string") return settings;
      const weaker = weakerThanDetected(await resolveCommands(source, settings), detected);
      if (weaker) return weaker;
      const result = await trialStart({ ...trial, settings });
      trial.signal.throwIfAborted();
      // A library has no app, but an app that was detected may not be given up on.
      const failures = result.failures.filter(({ code }) => code !== "no-app" || detected.dev.length > 0);
      if (failures.length === 0) return undefined;
      return `These settings do not work.\n\n${renderPrompt("setup-trial", shown({ ...result, failures }))}`;
    },
  };
}
