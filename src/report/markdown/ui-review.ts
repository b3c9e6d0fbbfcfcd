import { blockingFindings, type Finding } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { Shot, StageRecord } from "../../core/stage-record.ts";
import { byUrgency, findingState, findingTally } from "../finding-facts.ts";
import { count, present, shortSha } from "../format.ts";
import { hasBegun, isIdentical, screenshotSetName, viewOfShot } from "../stage-facts.ts";
import type { RunView } from "../view.ts";
import { type Block, commitLink, fold, image, paragraphs, section, table } from "./elements.ts";
import { attemptLine, findingHeadline, findingOutcome, problemBeyondTitle } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";
import { judgedOn } from "./stages.ts";

/** The UI review's comment, or undefined while it has nothing to show. */
export function uiReviewComment(record: RunRecord, view: RunView): string | undefined {
  const stages = record.stages.filter(
    (stage) => stage.kind === "ui-review" && (stage.screenshots.length > 0 || stage.findings.length > 0),
  );
  if (stages.length === 0) return undefined;
  return fit(view, (write) => stages.flatMap((stage) => review(stage, record, write, stages.length > 1)));
}

/** The review's verdict in a few words. A review that has not ended is never called clean. */
export function reviewVerdict(stage: StageRecord, record: RunRecord): string {
  const earlier = factsOf(stage.kind).rulesOnEarlier ? record.earlierFindings : [];
  const open = blockingFindings([...stage.findings, ...earlier], record.blockingSeverity).length;
  if (stage.status === "running") return "under way";
  if (stage.status === "failed") return "failed";
  if (!hasBegun(stage)) return "not finished";
  if (open > 0) return `${count(open, "blocking finding is", "blocking findings are")} open`;
  return stage.status === "passed" ? "nothing blocking is open" : "incomplete";
}

function review(stage: StageRecord, record: RunRecord, write: Writer, named: boolean): Block[] {
  const latest = stage.screenshots.at(-1);
  const findings = byUrgency(stage.findings);
  const isMain = (finding: Finding): boolean => finding.status === "open" || finding.status === "fixed";
  const others = findings.filter((finding) => !isMain(finding));
  const facts = present([
    findingTally(findings) || "No findings",
    latest && `pictures of ${commitLink(latest.commit, write.view)}`,
    judgedOn(stage, record, write),
  ]);
  return [
    `### UI review${named ? ` (${write.line(stage.name)})` : ""}: ${reviewVerdict(stage, record)}`,
    facts.join(" · "),
    stage.status === "failed" && stage.reason && write.line(stage.reason.message),
    ...views(latest?.shots ?? [], write),
    section(
      "#### Findings",
      write.each(findings.filter(isMain), (finding) => findingBlock(finding, record, write)),
    ),
    fold(
      `Others: ${findingTally(others)}`,
      write.each(others, (finding) => findingBlock(finding, record, write)),
    ),
    fold("The reviewer's summary", [write.prose(stage.summary)]),
    ...write.each(stage.screenshots.slice(0, -1).toReversed(), (check) => earlierCheck(stage, check, write)),
  ];
}

/** For each view, the widest picture that changed is open and the other sizes are folded. Identical pairs are only named. */
function views(shots: readonly Shot[], write: Writer): Block[] {
  const names = [...new Set(shots.map(viewOfShot))];
  const differing = (name: string): Shot[] => shots.filter((shot) => viewOfShot(shot) === name && !isIdentical(shot));
  const same = names.filter((name) => differing(name).length === 0);
  const shown = write.each(
    names.filter((name) => !same.includes(name)),
    (name) => {
      const [main, ...others] = differing(name).sort((a, b) => b.width - a.width);
      return section(`#### Route ${write.code(name)}`, [
        main && comparison(main, write),
        fold(
          `Other sizes: ${others.map((shot) => shot.label).join("; ")}`,
          write.each(others, (shot) => comparison(shot, write)),
        ),
      ]);
    },
  );
  return [...shown, same.length && `No visible change: ${write.each(same, (name) => write.code(name)).join(", ")}.`];
}

/** A wider picture would be too small to read in half of a comment's width. */
const WIDEST_IN_A_PAIR = 700;

function comparison(shot: Shot, write: Writer): string {
  const { before, after, width } = shot.crop ?? { ...shot, after: shot.changed ?? shot.after };
  const label = write.line(shot.label);
  const picture = (hash: string, when: "before" | "after"): string =>
    image(
      hash,
      `${viewOfShot(shot)}, ${shot.label}, ${when}`,
      write.view,
      Math.min(width, 800),
      when === "after" ? shot.changed : shot.before,
    );
  if (!before) return table([`After (${label}), with no picture of the base`], [[picture(after, "after")]]);
  const [first, second] = [`Before (${label})`, "After, with the changed area marked"];
  if (width <= WIDEST_IN_A_PAIR) return table([first, second], [[picture(before, "before"), picture(after, "after")]]);
  return table([first], [[picture(before, "before")], [`**${second}**`], [picture(after, "after")]]);
}

function findingBlock(finding: Finding, record: RunRecord, write: Writer): string {
  const origin = finding.source === "model" ? "the reviewer's judgement" : "measured";
  const rule = finding.rule && !finding.title.includes(finding.rule) && write.code(finding.rule);
  const found = image(finding.film ?? finding.picture, `${finding.id} as found`, write.view, 360);
  const after = image(finding.pictureAfter, `${finding.id} after the fix`, write.view, 360);
  const afterTitle = finding.status === "fixed" ? "After the fix" : "After the last attempt";
  const state = findingState(finding, record.blockingSeverity);
  const outcome = finding.status === "open" ? `**${state}**` : findingOutcome(finding, record, write);
  return paragraphs([
    `${findingHeadline(finding, record, write)}\n${present([outcome, origin, rule]).join(" · ")}`,
    write.prose(problemBeyondTitle(finding)),
    finding.status !== "fixed" && write.prose(finding.resolution),
    found && after ? table(["As found", afterTitle], [[found, after]]) : found || after,
    finding.status === "open" && write.list(finding.attempts, (attempt) => attemptLine(attempt, write)),
  ]);
}

function earlierCheck(stage: StageRecord, check: StageRecord["screenshots"][number], write: Writer): string {
  const result = stage.checks.find((it) => it.afterRound === check.afterRound && it.commit === check.commit);
  const when = screenshotSetName(check.afterRound);
  const open = result?.open.length ? `: ${result.open.join(", ")} open` : "";
  return fold(`${when}, at ${shortSha(check.commit)}${open}`, [
    write.prose(result?.summary),
    write.table(
      ["Route", "View", "Picture"],
      check.shots.filter((shot) => !isIdentical(shot)),
      (shot) => [
        write.code(viewOfShot(shot)),
        write.line(shot.label),
        image(
          shot.crop?.after ?? shot.changed ?? shot.after,
          `${viewOfShot(shot)}, ${shot.label}`,
          write.view,
          shot.width < 600 ? 160 : 320,
        ),
      ],
    ),
  ]);
}
