import type { RunRecord } from "../../core/run-record.ts";
import type { StageKind } from "../../core/stage-kinds.ts";
import { count, present, shorten } from "../format.ts";
import type { CriterionRow } from "../summary/criteria.ts";
import type { Line, Piece } from "../summary/line.ts";
import { type Summary, summaryOf } from "../summary/summary.ts";
import { problems, verdict } from "../verdict.ts";
import { type Block, commitLink, fileLink, fold, image, link, paragraphs, section } from "./elements.ts";
import { inline } from "./escape.ts";
import type { Writer } from "./fit.ts";

const THUMBNAIL_PX = 120;
const LONGEST_DETAIL = 160;
const MARKS: Partial<Record<CriterionRow["state"], string>> = { proved: "✓", held: "✓", failed: "✗" };

export function verdictHeading(record: RunRecord): string {
  return `### ${inline(shorten(verdict(record), 200))}`;
}

/** The summary, under the verdict. `built` says what the change is, and `asks` what is left besides unproved criteria. */
export function summaryBlocks(record: RunRecord, write: Writer, own: { built: Block; asks: Block[] }): Block[] {
  const { headline, toTry, rows, sections }: Summary = summaryOf(record);
  const hasResult = rows.some(({ state }) => state !== "not checked yet");
  const { rescue, branch } = record.git;
  return [
    (hasResult || rows.length === 0) && inline(headline),
    ...causes(record, write),
    rescue && `The work could not go on ${write.code(branch)}, and is saved on ${write.code(rescue)}.`,
    own.built,
    section("#### Left for a person", [write.list(toTry, (it) => render(it, write)), ...own.asks]),
    withheldSection(record, write),
    hasResult && criteriaTable(rows, write),
    ...sections.map(({ title, lines }) => section(`#### ${title}`, [write.list(lines, (it) => render(it, write))])),
    proposedSettingsSection(record, write),
  ];
}

/** Why the run stopped, each cause with its cure and its log. */
export function causes(record: RunRecord, write: Writer): string[] {
  return write.each(problems(record, write.view), ({ stage, message, remedy, log }) =>
    paragraphs([
      present([stage && `**${write.line(stage)}:**`, write.line(message), remedy && write.line(remedy)]).join(" "),
      fold("Log", [write.block(log)]),
    ]),
  );
}

function render(line: Line, write: Writer): string {
  const { view } = write;
  const piece = (it: Piece): string => {
    switch (it.kind) {
      case "words":
        return it.text;
      case "text":
        return write.line(it.text);
      case "code":
        return write.code(it.text);
      case "strong":
        return `**${write.line(it.text)}**`;
      case "commit":
        return commitLink(it.sha, view);
      case "file":
        return fileLink(it.location, it.sha, view);
      case "stage": {
        const { swarmComment, uiReviewComment } = view.links;
        const comments: Partial<Record<StageKind, string>> = { swarm: swarmComment, "ui-review": uiReviewComment };
        return link(write.line(it.text), comments[it.stage.kind]);
      }
    }
  };
  return line.map(piece).join("");
}

function criteriaTable(rows: readonly CriterionRow[], write: Writer): string {
  const isPictured = rows.some(({ film, picture }) => film ?? picture);
  // A picture shrinks to its column, which a heading without a break keeps wide enough.
  const head = present(["Criterion", "Result", isPictured && "Film&nbsp;or&nbsp;picture"]);
  return write.table(head, rows, ({ id, text, state, outcomes, detail, film, picture }) => {
    const note = detail && `<br><sub>${write.line(shorten(detail, LONGEST_DETAIL))}</sub>`;
    const result = `**${present([MARKS[state], state]).join("&nbsp;")}**`;
    const cells = [
      `${id ? `**${id}** ` : ""}${write.line(text)}${note}`,
      [
        result,
        ...outcomes.map(([where, outcome]) => `<sub>${where}:&nbsp;${outcome.replace(" ", "&nbsp;")}</sub>`),
      ].join("<br>"),
    ];
    return isPictured ? [...cells, image(film ?? picture, text, write.view, THUMBNAIL_PX)] : cells;
  });
}

function withheldSection(record: RunRecord, write: Writer): string {
  if (record.withheld.length === 0) return "";
  return section("#### Not pushed", [
    "These changes touch protected paths. Read them, and apply what you want with `git apply`.",
    ...write.each(record.withheld, ({ paths, patch }) =>
      fold(paths.length > 3 ? count(paths.length, "file") : paths.join(", "), [write.block(patch, "diff", Infinity)]),
    ),
  ]);
}

function proposedSettingsSection({ proposedSettings }: RunRecord, write: Writer): string {
  if (!proposedSettings) return "";
  return section("#### Settings to commit", [
    "An agent proposed these, and a clean checkout of the default branch works with them. To keep them, add them to `.github/orchestrate.yml`.",
    write.block(proposedSettings.trimEnd(), "yaml", Infinity),
  ]);
}
