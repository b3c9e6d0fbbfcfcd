import { expect, test } from "@jest/globals";
import { StageReport } from "../../src/pipeline/findings/report.ts";
import { setStageStatus } from "../../src/pipeline/run/outcome.ts";
import { finding, record, stage } from "../support/records.ts";

const measured = (extra) =>
  finding({ key: "page:1", source: "measurement", location: { route: "/cart" }, status: "open", ...extra });

function reviewWith(found, measuredAgain = undefined) {
  const run = record({ stages: [stage("ui-review", "ui-review", { findings: [found] })] });
  const [review] = run.stages;
  if (measuredAgain)
    new StageReport(review, { kind: "ui-review" }, { record: run }).reconcile([measuredAgain], () => true);
  setStageStatus(run, review, {});
  return review;
}

test.each([
  ["minor", "major", "partial"],
  ["major", "minor", "passed"],
])("a %s fault that is measured again as %s leaves the stage %s", (before, after, status) => {
  const review = reviewWith(measured({ severity: before }), measured({ severity: after, problem: "It has changed." }));

  expect(review).toMatchObject({ status, findings: [{ severity: after, problem: "It has changed." }] });
});

test("a page that is blank on the base too is not a passed review", () => {
  const blank = measured({ rule: "blank-page", status: "preexisting", problem: "An error screen is shown." });

  expect(reviewWith(blank)).toMatchObject({
    status: "partial",
    reason: {
      message: "The route /cart comes up blank, as it does on the base, and was not reviewed.",
      remedy: expect.stringContaining("app.setup"),
      log: "An error screen is shown.",
    },
  });
});
