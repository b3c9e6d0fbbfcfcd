import { type RunRecord, stageUsage } from "../../core/run-record.ts";
import { FINAL_GATE } from "../../core/stage-kinds.ts";
import type { CommandRun, CriterionResult, Shot, StageRecord, Swarm } from "../../core/stage-record.ts";
import { byUrgency } from "../finding-facts.ts";
import { count, duration, elapsed, shortSha, usd } from "../format.ts";
import {
  CRITERION_STATES,
  commandResult,
  describeConsensus,
  describeStepInFull,
  hasBegun,
  isIdentical,
  judgedCommit,
  latestCommands,
  leftOutGroups,
  roundResult,
  screenshotSetName,
  viewOfShot,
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
  prose,
  titled,
} from "./elements.ts";
import { findingFold } from "./finding.ts";
import { stageAnchor } from "./graph.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { agentFolds, type Transcripts } from "./transcripts.ts";

export function stageCard(
  stage: StageRecord,
  record: RunRecord,
  view: RunView,
  transcripts: Transcripts | undefined,
): Markup {
  const id = stageAnchor(record.stages, stage);
  const rounds = stage.rounds.map((round) => [
    `Round ${round.number} for ${round.findings.join(", ")}: `,
    joined([commitLink(round.commit, view), roundResult(stage, round)], ", "),
  ]);
  const findings = byUrgency(stage.findings).map((it) => findingFold(it, `${id}-${it.id}`, record, view));
  const criteria = stage.criteria.map((result, index) => criterion(result, `${id}-criterion-${index}`, view));
  const commands = stage.commands.map((run, index) => command(run, `${id}-command-${index}`));
  const body = [
    facts(stage, view),
    stage.status === "running" && paragraph(stage.activity),
    stage.reason && paragraph(phrase(stage.reason.message)),
    ![record.answer, record.plan?.summary].includes(stage.summary) && prose(stage.summary),
    stage.kind === FINAL_GATE && list(checkedOn(stage.commit, record)),
    list(stage.notes.map(phrase)),
    screenshots(stage, id, view),
    titled(3, "Acceptance criteria", criteria),
    titled(3, "Findings", findings),
    stage.swarm && titled(3, "Scan and debate", coverage(stage.swarm, view)),
    titled(3, "Fix rounds", list(rounds)),
    titled(3, "Commands", commands),
    titled(3, "Agents", agentFolds(stage.agents, `${id}-agent`, transcripts, view)),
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

/** What code has run on that commit, whichever stage it belongs to. */
function checkedOn(commit: string | undefined, record: RunRecord): Content[] {
  const onIt = <T extends { commit?: string }>(all: T[]): T[] => all.filter((it) => commit && it.commit === commit);
  const shots = onIt(record.stages.flatMap((stage) => stage.screenshots)).flatMap((check) => check.shots);
  const walks = onIt(record.stages.flatMap((stage) => stage.criteria)).filter(({ status }) => status !== "not-checked");
  return [
    ...onIt(latestCommands(record)).map((run) => [code(run.command), " ", badge(run.outcome, commandResult(run))]),
    ...[...new Set(shots.map(viewOfShot))].map((name) => ["Measured ", code(name)]),
    ...walks.map(({ criterion, status }) => ["Ran the steps of “", phrase(criterion), "” ", badge(status)]),
  ];
}

function criterion(result: CriterionResult, id: string, view: RunView): Content {
  const summary = [phrase(result.criterion), " ", badge(result.status, CRITERION_STATES[result.status])];
  const steps = result.steps.map((step) => code(describeStepInFull(step)));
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

/** The newest check's pictures, with each view's widest open, and the earlier checks folded. */
function screenshots(stage: StageRecord, id: string, view: RunView): Content {
  const checks = stage.screenshots.map(({ afterRound, commit, shots }, index) => {
    const newest = index === stage.screenshots.length - 1;
    const differing = shots.filter((shot) => !isIdentical(shot));
    const pairs = differing.map((shot, number) => {
      const widest = differing
        .filter((other) => viewOfShot(other) === viewOfShot(shot))
        .sort((a, b) => b.width - a.width)[0];
      const shotId = `${id}-shot-${index}-${number}`;
      return fold(
        shotId,
        [code(viewOfShot(shot)), " ", shot.label],
        comparison(shot, shotId, view),
        newest && shot === widest,
      );
    });
    const same = shots.filter(isIdentical).map((shot) => [code(viewOfShot(shot)), " ", shot.label]);
    const views = [pairs, same.length > 0 && muted([["No visible change: ", joined(same, "; ")]])];
    return newest
      ? views
      : fold(`${id}-shots-${index}`, `${screenshotSetName(afterRound)}, at ${shortSha(commit)}`, views);
  });
  const commit = stage.screenshots.at(-1)?.commit ?? "";
  return titled(3, ["Pictures of ", code(shortSha(commit))], checks.toReversed());
}

/** The changed area before and after. The slider shows the whole pages in their place. */
function comparison(shot: Shot, id: string, view: RunView): Content {
  const figure = (hash: string, caption: string): Markup =>
    html`<figure><figcaption>${caption}</figcaption>${image(hash, `${viewOfShot(shot)}, ${shot.label}: ${caption}`, view)}</figure>`;
  if (!shot.before) return figure(shot.after, "After. There is no picture of the base.");
  const { before, after, width } = shot.crop ?? {
    before: shot.before,
    after: shot.changed ?? shot.after,
    width: shot.width,
  };
  return html`<div class="comparison${shot.width < 600 && " narrow"}">
<label><input type="checkbox" id="${id}-overlay"> Compare the whole page with a slider</label>
<input type="range" id="${id}-split" aria-label="Where before ends and after begins">
<div class="pair${width > 700 && " wide"}">${figure(before, "Before")}${figure(after, "After, changes marked")}</div>
<div class="overlay">${figure(shot.before, "Before")}${figure(shot.after, "After")}</div>
</div>`;
}
