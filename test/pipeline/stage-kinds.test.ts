import { readdirSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { packagePath } from "../../src/config/package-root.ts";
import { PIPELINE_KINDS } from "../../src/core/stage-kinds.ts";
import { workOf } from "../../src/pipeline/run/stages.ts";

test("the table of kinds and the folders of stages agree", () => {
  expect(readdirSync(packagePath("src/pipeline/stages")).sort()).toEqual(PIPELINE_KINDS.toSorted());
});

test.each(PIPELINE_KINDS)("the folder of %s has the stage's work", async (kind) => {
  expect((await workOf(kind)).perform).toBeInstanceOf(Function);
});
