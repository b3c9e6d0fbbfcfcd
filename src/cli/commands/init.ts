import { existsSync } from "node:fs";
import { appendFile, mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runAgent } from "../../agent/run-agent.ts";
import { SETTINGS_FILES } from "../../config/locations.ts";
import { sandboxPolicy } from "../../config/operator/policy.ts";
import { readOperator } from "../../config/operator/read.ts";
import { formatProblem } from "../../config/parsing/problem.ts";
import { detectedSettings, SETUP_KEYS, withSetup } from "../../config/settings/setup.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { createRedactor } from "../../core/redact.ts";
import { createModelClient } from "../../model/client.ts";
import { requireCredential } from "../../model/model-settings.ts";
import { type Proposal, setupQuestion } from "../../pipeline/setup/propose.ts";
import { printable, usd } from "../../report/format.ts";
import { openFolderLedger } from "../../store/folder/ledger.ts";
import { folderBlobs } from "../../store/folder/runs.ts";
import { type TrialOptions, type TrialResult, trialStart } from "../../testbed/trial-start.ts";
import { withWorkingCopy } from "../check-app.ts";
import type { Checked } from "../check-report.ts";
import { loadWorkingConfig } from "../working-config.ts";

export async function run(options: { budget?: number }, env: Environment): Promise<number> {
  const operator = await readOperator(env);
  const checked = await loadWorkingConfig(process.cwd(), operator);
  const { root, config, commands } = checked;
  const name = SETTINGS_FILES.find((path) => existsSync(join(root, path))) ?? SETTINGS_FILES[0] ?? "";
  const before = await readFile(join(root, name), "utf8").catch(() => "");
  if (config.errors[0]) throw new Fault("bad-settings", formatProblem(config.errors[0]), "Correct that first.");
  if (
    new RegExp(`^\\W*(${SETUP_KEYS.join("|")})\\W?\\s*:`, "m").test(before.replace(/^\s*#.*|^[ \t].*/gm, "")) ||
    /^\s*\{|\0/.test(before)
  ) {
    const remedy = `Try them with \`orchestrate check --run\`, or remove ${SETUP_KEYS.join(", ")} from the file first.`;
    throw new Fault("settings-exist", `${name} already says how to run this repository.`, remedy);
  }

  let text = detectedSettings(commands);
  let advice = "They are as detected, and have not been tried. Try them with `orchestrate check --run`.";
  if (hasCredential(operator.model)) {
    advice = "A clean checkout works with them. Commit the file.";
    const budgetUsd = Math.min(options.budget ?? config.settings.budgetUsd, operator.maxBudgetUsd);
    text = await withWorkingCopy(root, operator, async (copy, workDir) => {
      const trial = { ...copy, settings: config.settings };
      const written = withSetup(config.settings, text);
      const result = await trialStart(typeof written === "string" ? trial : { ...trial, settings: written });
      copy.signal.throwIfAborted();
      const isLibrary = commands.check.length + commands.test.length > 0;
      if (result.failures.every(({ code }) => code === "no-app" && isLibrary)) return text;
      const { settings, explanation } = await askAgent(checked, trial, result, { workDir, budgetUsd });
      if (settings?.trim()) return `${settings.trim()}\n`;
      throw new Fault(
        "no-setup",
        `No settings were found that work. ${printable(explanation)}`,
        "`orchestrate check --run` shows what fails.",
      );
    });
  } else if (commands.check.length + commands.test.length + commands.dev.length === 0 && !commands.staticDir) {
    const remedy = `Set ANTHROPIC_API_KEY to have an agent work them out, or write \`commands\` in ${name}.`;
    throw new Fault("no-setup", "No commands were detected, so nothing was written.", remedy);
  }
  await mkdir(dirname(join(root, name)), { recursive: true });
  await appendFile(join(root, name), `${before && !before.endsWith("\n") ? "\n" : ""}${text}`);
  process.stdout.write(`${printable(text)}\nWrote these settings to ${name}. ${advice}\n`);
  return 0;
}

function hasCredential(model: TrialOptions["operator"]["model"]): boolean {
  try {
    requireCredential(model);
    return true;
  } catch {
    return false;
  }
}

async function askAgent(
  { config }: Checked,
  trial: TrialOptions,
  failed: TrialResult,
  { workDir, budgetUsd }: { workDir: string; budgetUsd: number },
): Promise<Proposal> {
  const { operator, repository, commit, signal } = trial;
  const profile = config.profiles.get("setup");
  if (!profile)
    throw new Fault("unknown-agent", "The profile named setup is broken.", "`orchestrate check` shows why.");
  process.stderr.write(`${printable(failed.failures[0]?.message ?? "")} Asking the set-up agent.\n`);
  const policy = sandboxPolicy(operator, trial.repositoryName, false);
  const { tree } = await repository.checkout(commit, {
    policy,
    packageCacheDir: join(workDir, "packages"),
    protectedPaths: [],
  });
  const ledger = await openFolderLedger(join(workDir, "ledger.json"), budgetUsd);
  const runtime = {
    ...{
      model: createModelClient(operator.model),
      ledger,
      redact: createRedactor(operator.secrets),
      hostEnv: operator.hostEnv,
    },
    blobs: folderBlobs(join(workDir, "blobs")),
    warn: (note: string) => void process.stderr.write(`${printable(note)}\n`),
  };
  const { prompt, ...question } = await setupQuestion(trial, failed);
  const task = { ...question, profile, tree, signal, onUsage() {}, onTranscript() {} };
  try {
    return (await runAgent(runtime, { ...task, access: "read", prompt: [{ type: "text", text: prompt }] })).answer;
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "budget") throw error;
    throw new Fault(error.code, error.message, "Run `orchestrate init --budget <usd>` with more.");
  } finally {
    process.stderr.write(`The agent cost ${usd(await ledger.spentUsd())}.\n`);
  }
}
