import type { Reproduction } from "../../core/finding.ts";
import type { Testbed } from "../../testbed/testbed.ts";
import { isTestFile } from "../../toolchain/files.ts";
import { attempt, countsOf, isWorse, type Results, type Trial } from "../checks/trial.ts";
import type { Uses } from "../context.ts";
import { findWeakenings } from "./weakening.ts";
import type { Writer } from "./writer.ts";

export type Files = Reproduction["files"];

/** Adds a reproduction's files to the tree if they are new test files, and `fits` agrees once it has tried them. */
export async function keepIfItFits(
  { tree }: Uses<"tree">,
  writer: Writer,
  reproduction: Reproduction,
  fits: (files: Files) => Promise<boolean>,
): Promise<boolean> {
  const { files } = reproduction;
  if (files.length === 0 || !files.every(({ path }) => isTestFile(path))) return false;
  const before = await writer.snapshot();
  const present = await Promise.all(files.map(({ path }) => tree.history.readText(before, path)));
  if (present.some((text) => text !== undefined)) {
    // An agent has copied it into the suite, or another test has its name.
    reproduction.kept = files.every(({ content }, index) => present[index]?.trim() === content.trim());
    return false;
  }
  if (!(await fits(files))) return false;

  for (const { path, content } of files) await writer.files().writeFile(path, content);
  const changes = await writer.changesSince(before);
  // An ignored or protected path is not among the changes.
  reproduction.kept =
    changes.files.length === files.length &&
    findWeakenings(changes.files).length === 0 &&
    (await writer.whyUncommittable(changes)) === undefined;
  if (!reproduction.kept) await writer.restore(before);
  return reproduction.kept;
}

/** True if the suite picks the files up and no check gets worse. `without` is how the checks come out on the tree now. */
export async function suiteTakes(testbed: Testbed, files: Files, without: Results): Promise<boolean> {
  const passed = (trial: Trial): number => countsOf(trial)?.passed ?? 0;
  let picksUp = false;
  for (const [check, was] of without) {
    const result = await attempt(testbed, check, files);
    if (isWorse(result, was)) return false;
    picksUp ||= check.purpose === "test" && passed(result) > passed(was);
  }
  return picksUp;
}
