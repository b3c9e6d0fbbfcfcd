import type { Argument, Debate, Finding, Reproduction } from "../../core/finding.ts";
import { type RunRecord, stageUsage } from "../../core/run-record.ts";
import type { CommandRun, CriterionResult, Shot, StageRecord, Swarm } from "../../core/stage-record.ts";
import { attemptOutcome, byUrgency, findingState, reproductionState } from "../finding-facts.ts";
import { count, duration, elapsed, shortSha, usd } from "../format.ts";
import {
  CRITERION_STATES,
  commandResult,
  describeConsensus,
  describeStep,
  findingCommit,
  hasBegun,
  judgedCommit,
  leftOutGroups,
  roundResult,
  screenshotSetName,
} from "../stage-facts.ts";
import type { RunView } from "../view.ts";
import {
  badge,
  code,
  codeBlock,
  commitLink,
  fold,
  image,
  joined,
  list,
  muted,
  paragraph,
  phrase,
  picture,
  placeLink,
  prose,
  titled,
} from "./elements.ts";
import { stageAnchor } from "./graph.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { agentFold, type Transcripts } from "./transcripts.ts";

export function stageCard(stage: StageRecord, record: RunRecord, view: RunView, transcripts: Transcripts): Markup {
  const id = stageAnchor(record.stages, stage);
  const rounds = stage.rounds.map((round) => [
    `Round ${round.number} for ${round.findings.join(", ")}: `,
    joined([commitLink(round.commit, view), roundResult(stage, round)], ", "),
  ]);
  const findings = byUrgency(stage.findings).map((it) => findingFold(it, `${id}-${it.id}`, record, view));
  const criteria = stage.criteria.map((result, index) => criterion(result, `${id}-criterion-${index}`, view));
  const commands = stage.commands.map((run, index) => command(run, `${id}-command-${index}`));
  const agents = stage.agents.map((agent, index) => agentFold(agent, `${id}-agent-${index}`, transcripts, view));
  const body = [
    facts(stage, view),
    stage.status === "running" && paragraph(stage.activity),
    stage.reason && paragraph(phrase(stage.reason.message)),
    stage.summary !== record.answer && prose(stage.summary),
    list(stage.notes.map(phrase)),
    screenshots(stage, id, view),
    titled(3, "Acceptance criteria", criteria),
    titled(3, "Findings", findings),
    stage.swarm && titled(3, "Scan and debate", coverage(stage.swarm, view)),
    titled(3, "Fix rounds", list(rounds)),
    titled(3, "Commands", commands),
    titled(3, "Agents", agents),
  ];
  return html`<section class="card" id="${id}" data-region><h2>${stage.name} ${badge(stage.status)}</h2>${body}</section>`;
}

function facts(stage: StageRecord, view: RunView): Content {
  const judged = judgedCommit(stage);
  const { calls, costUsd } = stageUsage(stage);
  return muted([
    hasBegun(stage) && stage.commit && stage.commit !== judged && ["at ", commitLink(stage.commit, view)],
    judged && ["judged at ", commitLink(judged, view)],
    elapsed(stage),
    calls > 0 && usd(costUsd),
  ]);
}

function criterion(result: CriterionResult, id: string, view: RunView): Content {
  const summary = [phrase(result.criterion), " ", badge(result.status, CRITERION_STATES[result.status])];
  const steps = result.steps.map((step) => code(describeStep(step)));
  const body = [
    prose(result.note),
    list(steps, "ol") || muted(["No steps were recorded."]),
    result.commit && muted([["Last run on ", commitLink(result.commit, view)]]),
    picture(result.picture, result.criterion, view),
  ];
  return fold(id, summary, body, result.status === "failed");
}

function command(run: CommandRun, id: string): Content {
  const when = html`<span class="muted">${shortSha(run.commit)} · ${duration(run.durationMs)}</span>`;
  const summary = joined([code(run.command), badge(run.outcome, commandResult(run)), when], " ");
  return fold(id, summary, codeBlock(run.output) || muted(["No output."]));
}

function coverage(swarm: Swarm, view: RunView): Content {
  const files = (paths: readonly string[]): Content => joined(paths.map(code), ", ");
  const scopes = swarm.scopes.map((scope) => {
    const result = {
      answered: `found ${scope.found}`,
      pending: "no answer yet",
      scanner_skipped: joined([badge("partial", "skipped"), scope.reason], ": "),
    }[scope.status];
    return [html`<strong>${scope.scanner}</strong>`, ` (${scope.lens}) `, result, muted([files(scope.files)])];
  });
  return [
    paragraph(["Scanned at ", commitLink(swarm.commit, view), ". ", describeConsensus(swarm)]),
    list(scopes),
    swarm.unreadFiles.length > 0 && paragraph([badge("partial", "Nobody read: "), files(swarm.unreadFiles)]),
    ...leftOutGroups(swarm).map(([label, paths]) => paragraph([`${label}: `, files(paths)])),
    muted([
      swarm.unfounded > 0 && `${count(swarm.unfounded, "claim")} dropped because the quoted code does not exist`,
      swarm.merged > 0 && `${count(swarm.merged, "duplicate")} merged`,
    ]),
  ];
}

/** The newest check's pictures, with each route's widest view open, and the earlier checks folded. */
function screenshots(stage: StageRecord, id: string, view: RunView): Content {
  const checks = stage.screenshots.map(({ afterRound, commit, shots }, index) => {
    const newest = index === stage.screenshots.length - 1;
    const views = shots.map((shot, number) => {
      const widest = shots.filter((other) => other.route === shot.route).toSorted((a, b) => b.width - a.width)[0];
      const shotId = `${id}-shot-${index}-${number}`;
      const label = [code(shot.route), " ", shot.label, shot.before && !shot.changed && ", no visible change"];
      return fold(shotId, label, comparison(shot, shotId, view), newest && shot === widest);
    });
    const when = screenshotSetName(afterRound);
    return newest ? views : fold(`${id}-shots-${index}`, `${when}, at ${shortSha(commit)}`, views);
  });
  const commit = stage.screenshots.at(-1)?.commit ?? "";
  return titled(3, ["Pictures of ", code(shortSha(commit))], checks.toReversed());
}

function comparison(shot: Shot, id: string, view: RunView): Content {
  const shown = (hash: string, when: string): Content => image(hash, `${shot.route}, ${shot.label}, ${when}`, view);
  if (!shot.before) {
    return html`<figure><figcaption>After. There is no picture of the base.</figcaption>${shown(shot.after, "after")}</figure>`;
  }
  const after = shot.changed
    ? html`<figcaption>After, changes marked</figcaption>
<div class="marked">${shown(shot.changed, "after, with the changed area marked")}</div>
<div class="plain">${shown(shot.after, "after")}</div>`
    : html`<figcaption>After</figcaption>${shown(shot.after, "after")}`;
  return html`<div class="comparison${shot.width < 600 && " narrow"}">
<label><input type="checkbox" id="${id}-overlay"> Compare with a slider</label>
<input type="range" id="${id}-split" aria-label="Where before ends and after begins">
<div class="pair">
<figure><figcaption>Before</figcaption>${shown(shot.before, "before")}</figure>
<figure>${after}</figure>
</div>
</div>`;
}

const ORIGINS = { measurement: "measured", command: "from a command", model: "a model's judgement" };

export function findingFold(finding: Finding, id: string, record: RunRecord, view: RunView): Content {
  const commit = findingCommit(record, finding);
  const state = badge(finding.status, findingState(finding, record.blockingSeverity));
  const summary = html`<strong>${finding.id}</strong> ${phrase(finding.title)} ${state}`;
  const attempts = finding.attempts.map((attempt) => [
    `Round ${attempt.round}, ${attempt.agent} ${attemptOutcome(attempt)}`,
    attempt.commit && [" in ", commitLink(attempt.commit, view)],
    attempt.note && [": ", phrase(attempt.note)],
  ]);
  const origin = finding.debate?.label ?? ORIGINS[finding.source];
  const body = [
    muted([finding.severity, origin, code(finding.rule), placeLink(finding.location, commit, view)]),
    prose(finding.problem),
    !(finding.source === "measurement" && finding.evidence.includes(finding.problem)) && codeBlock(finding.evidence),
    pictures(finding, view),
    finding.debate && debate(finding.debate, id, commit, view),
    titled(4, "Suggested fix", [prose(finding.fix), prose(finding.remedy), codeBlock(finding.after)]),
    titled(4, "What was tried", list(attempts)),
    finding.resolution !== finding.debate?.ruling && titled(4, "Outcome", prose(finding.resolution)),
  ];
  return fold(id, summary, body, finding.status === "open");
}

function pictures(finding: Finding, view: RunView): Content {
  const later = finding.status === "fixed" ? "After the fix" : "After the last attempt";
  const both = [
    picture(finding.picture, `The place of ${finding.id}`, view, "As found"),
    picture(finding.pictureAfter, `The place of ${finding.id}, later`, view, later),
  ];
  return both.every(Boolean) ? html`<div class="pair">${both}</div>` : both;
}

function debate(record: Debate, id: string, commit: string | undefined, view: RunView): Content {
  return [
    titled(4, "Debate", [
      record.scanners.length > 0 && muted([`Raised by ${record.scanners.join(", ")}`]),
      record.arguments.map((it) => argument(it, commit, view)),
    ]),
    titled(4, "Ruling", prose(record.ruling)),
    record.reproduction && titled(4, "Reproduction", reproduction(record.reproduction, id)),
  ];
}

function argument(
  { round, side, position, argument: text, citation }: Argument,
  commit: string | undefined,
  view: RunView,
): Content {
  const speaker = side === "prosecutor" ? "Prosecution" : "Defence";
  return html`<div class="argument ${side === "prosecutor" ? "bad" : "busy"}">
${muted([html`<strong>${speaker}</strong>`, `round ${round}`, position === "real" ? "a real fault" : "not a fault"])}
${prose(text)}
${citation && paragraph(joined([placeLink(citation, commit, view), code(citation.quote)], ": "))}
</div>`;
}

function reproduction(run: Reproduction, id: string): Content {
  return [
    paragraph([code(run.command), ` ${reproductionState(run)}.`]),
    prose(run.reason),
    fold(`${id}-before`, "Output before the fix", codeBlock(run.outputBefore)),
    fold(`${id}-after`, "Output after the fix", codeBlock(run.outputAfter)),
    run.files.map((file, index) => fold(`${id}-file-${index}`, code(file.path), codeBlock(file.content))),
  ];
}
