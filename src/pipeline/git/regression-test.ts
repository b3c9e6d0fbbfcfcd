import type { Reproduction } from "../../core/finding.ts";
import { isTestFile } from "../../toolchain/files.ts";
import { readTestCounts } from "../../toolchain/runner-output.ts";
import { attempt, isWorse, type Results } from "../checks/commands.ts";
import type { Run } from "../context.ts";
import { findWeakenings } from "./weakening.ts";
import { whyUncommittable } from "./writer.ts";

/**
 * Adds a reproduction's files to the tree if the suite picks them up and no check gets worse. `without` is how the
 * checks come out on the tree as it is. The caller holds the lock.
 */
export async function keepIfItFits(run: Run, reproduction: Reproduction, without: Results): Promise<boolean> {
  const { workspace } = run;
  const { files } = reproduction;
  if (!files.every(({ path }) => isTestFile(path))) return false;
  const before = await workspace.snapshot();
  const present = await Promise.all(files.map(({ path }) => run.repository.readFile(before, path)));
  if (present.some(Boolean)) {
    // An agent has copied it into the suite, or another test has its name.
    reproduction.kept = files.every(({ content }, index) => present[index]?.toString().trim() === content.trim());
    return false;
  }
  if (!(await suiteTakes(run, files, without))) return false;

  for (const { path, content } of files) await workspace.tree.writeFile(path, content);
  const changes = await workspace.changesSince(before);
  // An ignored or protected path is not among the changes.
  reproduction.kept =
    changes.files.length === files.length &&
    findWeakenings(changes.files).length === 0 &&
    (await whyUncommittable(run, changes)) === undefined;
  if (!reproduction.kept) await workspace.restore(before);
  return reproduction.kept;
}

async function suiteTakes(run: Run, files: Reproduction["files"], without: Results): Promise<boolean> {
  const passed = (output: string): number => readTestCounts(output)?.passed ?? 0;
  let picksUp = false;
  for (const [check, was] of without) {
    const { result } = await attempt(run.testbed, check, files);
    if (isWorse(result, was)) return false;
    picksUp ||= check.purpose === "test" && passed(result.output) > passed(was.output);
  }
  return picksUp;
}
