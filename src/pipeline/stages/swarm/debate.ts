import type { z } from "zod";
import { throwFirstFailure } from "../../../core/fault.ts";
import type { Argument, Debate, Finding, Reproduction } from "../../../core/finding.ts";
import type { Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { describeDiff, describeFinding } from "../../agents/briefing.ts";
import { isAgentFault, type Question } from "../../agents/question.ts";
import { trySteps } from "../../checks/browser-reproduction.ts";
import { tryReproduction } from "../../checks/reproduction.ts";
import type { Uses } from "../../context.ts";
import { defenceAnswer, type Position, type Prosecution, positionsAnswer, prosecutionAnswer } from "./answers.ts";
import { locate } from "./evidence.ts";

export type Debated = Finding & { debate: Debate };
type Side = Argument["side"];

/** What models put in an optional field that they mean to leave empty. */
const NO_CONTEST = /^(?:no|none|n\/a|false|null|not contested)\.?$/i;

interface Hearing {
  context: Uses<"run" | "report" | "briefing" | "agents" | "tree" | "testbeds">;
  round: number;
  files: readonly FileDiff[];
}

export function debated(findings: readonly Finding[]): Debated[] {
  return findings.filter((finding): finding is Debated => finding.debate !== undefined);
}

function positionOf({ debate }: Debated, side: Side): Argument["position"] | undefined {
  return debate.arguments.findLast((argument) => argument.side === side)?.position;
}

/** Code sets the label from the positions. A proved finding cannot be argued away. */
function labelOf(finding: Debated): Debate["label"] {
  if (finding.debate.reproduction?.status === "proved") return "proved";
  const [charge, defence] = [positionOf(finding, "prosecutor"), positionOf(finding, "defender")];
  if (charge === undefined || charge !== defence) return "disputed";
  return charge === "real" ? "agreed" : "dismissed";
}

const inDispute = (finding: Debated): boolean => labelOf(finding) === "disputed";
const awaitsDefender = (finding: Debated): boolean => finding.debate.reproduction?.status === "failing";

/** Argues until the two sides agree or the rounds are over. What is left in dispute is kept. */
export async function debate(
  context: Hearing["context"],
  swarm: Swarm,
  findings: Debated[],
  files: readonly FileDiff[],
): Promise<void> {
  const { run, report } = context;
  const { debateRounds } = run.config.settings.swarm;
  const lastRound = Math.max(0, ...findings.flatMap((finding) => finding.debate.arguments.map(({ round }) => round)));
  try {
    for (let round = lastRound + 1; round <= debateRounds; round++) {
      if (!findings.some((finding) => inDispute(finding) || awaitsDefender(finding))) break;
      report.activity(`debate, round ${round}`);
      swarm.debateRounds = Math.max(swarm.debateRounds, round);
      await argueRound({ context, round, files }, findings);
      await run.checkpoint();
    }
    // The defender has not seen a reproduction from a debate of one round, or from a last round that was cut short.
    const unanswered = findings.filter(awaitsDefender);
    const last = { context, round: debateRounds, files };
    if (unanswered.length > 0) await defend(last, unanswered, await promptFor(last, "defender", unanswered));
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    report.note(`The debate ended early, and what was still in dispute is kept: ${error.message}`);
  }
  for (const finding of findings) finding.debate.label = labelOf(finding);
}

async function argueRound(hearing: Hearing, findings: Debated[]): Promise<void> {
  const disputed = findings.filter(inDispute);
  if (hearing.round > 1) {
    // The defender goes second, so that it sees any new reproduction.
    await prosecute(hearing, disputed, await promptFor(hearing, "prosecutor", disputed));
    const left = findings.filter((finding) => inDispute(finding) || awaitsDefender(finding));
    return defend(hearing, left, await promptFor(hearing, "defender", left));
  }
  // First positions are formed apart: both prompts are written before either side speaks.
  const [charge, defence] = [
    await promptFor(hearing, "prosecutor", disputed),
    await promptFor(hearing, "defender", disputed),
  ];
  const outcomes = await Promise.allSettled([prosecute(hearing, disputed, charge), defend(hearing, disputed, defence)]);
  for (const finding of disputed) finding.debate.arguments.sort((a, b) => b.side.localeCompare(a.side));
  throwFirstFailure(outcomes);
}

/** What one side is told: the change and the charges at first, and later what has been said and run since. */
function promptFor({ context, round, files }: Hearing, side: Side, findings: readonly Debated[]): Promise<string> {
  const { run, report, briefing } = context;
  const resumed = report.stage.conversations[side] !== undefined;
  return briefing.prompt("swarm-debate", {
    round,
    rounds: run.config.settings.swarm.debateRounds,
    resumed,
    diff: !resumed && describeDiff(files),
    cases: findings.map((finding) => ({
      ...describeFinding(finding),
      reproduction: false,
      said: finding.debate.arguments.filter((argument) => argument.side !== side).slice(-1),
      trial: finding.debate.reproduction ?? false,
    })),
  });
}

async function hear<P extends Position>(
  { context, round }: Hearing,
  side: Side,
  findings: readonly Debated[],
  question: Pick<Question<{ positions: P[] }>, "prompt" | "answer" | "verify">,
): Promise<[Debated, P][]> {
  const { run, agents, tree } = context;
  if (findings.length === 0) return [];
  const verify = async ({ positions }: { positions: P[] }): Promise<string | undefined> => {
    for (const { id } of findings) {
      const taken = positions.find((position) => position.id === id);
      if (!taken) return `There is no position on ${id}.`;
      const objects = side === "defender" && taken.position === "not-real";
      if (objects && !(taken.citation && (await locate(tree, taken.citation)))) {
        return `An objection has to cite code, and the one to ${id} has no quote that is in the file it names.`;
      }
    }
    return question.verify?.({ positions });
  };
  const { positions } = await agents.ask({ ...question, profile: run.profile(side), resumable: true, verify });
  const heard: [Debated, P][] = [];
  for (const finding of findings) {
    const taken = positions.find(({ id }) => id === finding.id);
    if (!taken) continue;
    const found = taken.citation && (await locate(tree, taken.citation));
    const citation = found && { file: found.file, line: found.line, quote: found.code };
    finding.debate.arguments.push({ round, side, position: taken.position, argument: taken.argument, citation });
    heard.push([finding, taken]);
  }
  return heard;
}

async function prosecute(hearing: Hearing, findings: readonly Debated[], prompt: string): Promise<void> {
  const { context } = hearing;
  const { run, report } = context;
  // A prosecutor that has neither shell nor browser cannot try a reproduction out, so none is taken from it.
  const { tools } = run.profile("prosecutor");
  const reproduces = tools.includes("shell") || tools.includes("browser");
  const answer: z.ZodType<Prosecution> = reproduces ? prosecutionAnswer : positionsAnswer;
  const tried = new Map<string, Reproduction>();
  let sentBack = false;
  const verify = async ({ positions }: Prosecution): Promise<string | undefined> => {
    const flaws: string[] = [];
    for (const finding of findings.filter((candidate) => !awaitsDefender(candidate))) {
      const taken = positions.find(({ id }) => id === finding.id);
      if (!taken?.reproduction || taken.position !== "real") continue;
      report.activity(`running the reproduction of ${finding.id}`);
      const key = JSON.stringify([finding.id, taken.reproduction]);
      const offered = taken.reproduction;
      // Without a shell the prosecutor may not have code run, also not as a test.
      if (!("steps" in offered) && !tools.includes("shell")) continue;
      const trial =
        tried.get(key) ??
        (await ("steps" in offered
          ? trySteps(await context.testbeds.spare.orHead(), offered.steps)
          : tryReproduction(context, offered, finding.location.file)));
      tried.set(key, trial);
      if (trial.status !== "invalid") continue;
      flaws.push(`The reproduction of ${finding.id} does not count. ${trial.reason}\n${trial.outputBefore}`);
    }
    // If the defender agrees there is no further round, so this is the one chance to fix it.
    if (sentBack || flaws.length === 0) return undefined;
    sentBack = true;
    return [...flaws, "Submit every position again, with that reproduction fixed or left out."].join("\n\n");
  };
  for (const [{ id, debate }, taken] of await hear(hearing, "prosecutor", findings, { prompt, answer, verify })) {
    debate.reproduction = tried.get(JSON.stringify([id, taken.reproduction])) ?? debate.reproduction;
  }
}

async function defend(hearing: Hearing, findings: readonly Debated[], prompt: string): Promise<void> {
  const shown = new Set(findings.filter(awaitsDefender));
  for (const [finding, taken] of await hear(hearing, "defender", findings, { prompt, answer: defenceAnswer })) {
    const { reproduction } = finding.debate;
    if (!reproduction || !shown.has(finding)) continue;
    const contest = taken.contests_reproduction?.trim().replace(NO_CONTEST, "");
    reproduction.status = contest ? "contested" : "proved";
    if (contest) reproduction.reason = `The defender contests it: ${contest}`;
  }
}
