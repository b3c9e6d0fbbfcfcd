import type { Argument, Finding, Reproduction } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { StageRecord, Swarm } from "../../core/stage-record.ts";
import { byUrgency, failedFix, findingLabel, findingState, reproductionState } from "../finding-facts.ts";
import { count, present } from "../format.ts";
import { describeConsensus, leftOutGroups } from "../stage-facts.ts";
import type { RunView } from "../view.ts";
import { type Block, commitLink, fileLink, fold, image, paragraphs, section } from "./elements.ts";
import { attemptLine, findingOutcome, findingPlace } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";
import { judgedOn } from "./stages.ts";
import { reviewVerdict } from "./ui-review.ts";

/** The swarm's comment. It is undefined until the swarm has ruled or ended, since scanners' claims are unverified. */
export function swarmComment(record: RunRecord, view: RunView): string | undefined {
  const stages = record.stages.filter(
    ({ swarm, status }) => swarm && (swarm.phase === "ruled" || ["passed", "partial", "failed"].includes(status)),
  );
  if (stages.length === 0) return undefined;
  return fit(view, (write) =>
    stages.flatMap((stage) => (stage.swarm ? review(stage, stage.swarm, record, write, stages.length > 1) : [])),
  );
}

function review(stage: StageRecord, swarm: Swarm, record: RunRecord, write: Writer, named: boolean): Block[] {
  const findings = byUrgency(stage.findings);
  const earlier = record.earlierFindings.filter(({ id }) => !findings.some((finding) => finding.id === id));
  const failed = findings.filter(failedFix);
  const judged = (stage.judgedCommit ?? stage.commit) !== swarm.commit && judgedOn(stage, record, write);
  const method =
    swarm.consensusMethod && ` ${describeConsensus(swarm)} (\`consensus_method: ${swarm.consensusMethod}\`)`;
  return [
    `### Swarm review${named ? ` (${write.line(stage.name)})` : ""}: ${reviewVerdict(stage, record)}`,
    stage.status === "failed" && stage.reason && write.line(stage.reason.message),
    findingTable(findings, record, write),
    `Scanned at ${commitLink(swarm.commit, write.view)}${judged ? `, last ${judged}` : ""}.${method ?? ""}`,
    ...gaps(swarm, write),
    ...write.each(findings, (finding) => debateFold(finding, swarm, record, write)),
    section("#### From the earlier review", [
      findingTable(earlier, record, write),
      ...write.each([...earlier.filter(({ debate }) => debate), ...(record.earlierDismissed ?? [])], (finding) =>
        debateFold(finding, swarm, record, write),
      ),
    ]),
    coverageFold(swarm, write),
    section("#### Failed fixes", [
      write.list(failed, (finding) => {
        const cause = write.line(failedFix(finding)?.note ?? "");
        return `**${write.line(finding.id)}** \`fix_status: failed\` ${cause}`;
      }),
    ]),
  ];
}

function findingTable(findings: readonly Finding[], record: RunRecord, write: Writer): string {
  return write.table(["Id", "Finding", "Severity", "Verdict", "Outcome"], findings, (finding) => [
    write.line(finding.id),
    present([write.line(finding.title), findingPlace(finding, record, write)]).join("<br>"),
    finding.severity,
    findingLabel(finding) ?? "not debated",
    findingOutcome(finding, record, write),
  ]);
}

/** Lists what the swarm did not review. This is never collapsed. */
function gaps(swarm: Swarm, write: Writer): Block[] {
  const skipped = swarm.scopes.filter((scope) => scope.status === "scanner_skipped");
  return [
    write.list(skipped, ({ scanner, lens, reason }) => {
      const why = reason ? ` ${write.line(reason)}` : "";
      return `**${write.line(scanner)}** (${write.line(lens)}): \`scanner_skipped\`${why}`;
    }),
    swarm.unreadFiles.length && `**Nobody read:** ${write.each(swarm.unreadFiles, (it) => write.code(it)).join(", ")}`,
  ];
}

function debateFold(finding: Finding, swarm: Swarm, record: RunRecord, write: Writer): string {
  const { debate } = finding;
  const states = new Set(present([findingLabel(finding), findingState(finding, record.blockingSeverity)]));
  const argued = (side: Argument["side"]): string =>
    write.list(debate?.arguments.filter((it) => it.side === side) ?? [], (it) => argumentLine(it, swarm, write));
  const by = debate?.scanners.length ? ` (${write.line(debate.scanners.join(", "))})` : "";
  return fold(`${finding.id} (${[...states].join(", ")}): ${finding.title.replaceAll("`", "")}`, [
    section(`**Charge**${by}`, [write.prose(finding.problem), write.block(finding.evidence)]),
    finding.film && image(finding.film, finding.title, write.view, 480),
    section("**Prosecution**", [argued("prosecutor")]),
    section("**Defence**", [argued("defender")]),
    section("**Ruling**", [
      write.prose(debate?.ruling),
      finding.resolution !== debate?.ruling && write.prose(finding.resolution),
    ]),
    debate?.reproduction && reproduction(debate.reproduction, write),
    section("**Fix**", [
      finding.status === "open" && write.prose(finding.fix),
      write.list(finding.attempts, (attempt) => attemptLine(attempt, write)),
    ]),
  ]);
}

function argumentLine({ round, position, argument, citation }: Argument, swarm: Swarm, write: Writer): string {
  const cited = citation && `\n${fileLink(citation, swarm.commit, write.view)}: ${write.code(citation.quote)}`;
  return `Round ${round}, *${position === "real" ? "a real fault" : "not a fault"}*: ${write.line(argument)}${cited ?? ""}`;
}

function reproduction(run: Reproduction, write: Writer): string {
  return paragraphs([
    `**Reproduction:** ${write.code(run.command)} ${reproductionState(run)}.`,
    run.status !== "proved" && write.prose(run.reason),
    section("Before the fix:", [write.block(run.outputBefore, "", 2000)]),
    section("After the fix:", [write.block(run.outputAfter, "", 2000)]),
    ...(run.kept ? [] : write.each(run.files, (file) => fold(file.path, [write.block(file.content)]))),
  ]);
}

function coverageFold(swarm: Swarm, write: Writer): string {
  const answered = swarm.scopes.filter((scope) => scope.status === "answered");
  const files = (paths: readonly string[]): string => write.each(paths, (path) => write.code(path)).join(", ");
  return fold(`Coverage: ${answered.length} of ${count(swarm.scopes.length, "scanner")} answered`, [
    write.table(["Scanner", "Lens", "Files", "Found"], swarm.scopes, (scope) => [
      write.line(scope.scanner),
      write.line(scope.lens),
      files(scope.files) + (scope.part ? ` (one of ${scope.part.of} parts)` : ""),
      scope.status === "answered" ? String(scope.found) : "no answer",
    ]),
    ...leftOutGroups(swarm).map(([label, paths]) => `${label}: ${files(paths)}`),
    swarm.unfounded && `Dropped because the quoted code does not exist: ${count(swarm.unfounded, "claim")}.`,
    swarm.merged && `Merged as duplicates: ${count(swarm.merged, "claim")}.`,
  ]);
}
