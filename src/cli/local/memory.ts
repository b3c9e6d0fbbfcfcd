import { readOperator } from "../../config/operator/read.ts";
import { createRedactor } from "../../core/redact.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { takeInMerge } from "../../core/team-memory.ts";
import { findLocalRepository, NAMELESS_AUTHOR } from "../../workspace/local.ts";
import { type MemoryAccess, updateMemory } from "../../workspace/memory-ref.ts";
import { Clone } from "./clone.ts";
import { localRuns, type Project } from "./project.ts";

const NEWEST_RUNS = 30;

type LocalClone = Omit<Project, "head" | "branch">;

function accessTo({ root, identity, operator }: LocalClone): MemoryAccess {
  const { hostEnv, secrets } = operator;
  return { remote: { url: root }, author: identity ?? NAMELESS_AUTHOR, hostEnv, redact: createRedactor(secrets) };
}

/** Makes standing checks of what local runs proved, once their commits are part of the default branch. */
export async function addMergedChecks(local: LocalClone): Promise<void> {
  const { runs, clone, defaultBranch } = local;
  const merged: RunRecord[] = [];
  for (const id of (await runs.ids()).slice(0, NEWEST_RUNS)) {
    const run = await runs.load(id).catch(() => undefined);
    const hasChecks = run?.plan?.retiredChecks?.length || run?.stages.some(({ criteria }) => criteria.length > 0);
    const head = hasChecks && run?.commits.length && run.git.head;
    if (run && head && (await clone.mergeBase(head, `refs/heads/${defaultBranch}`)) === head) merged.unshift(run);
  }
  if (merged.length === 0) return;
  await updateMemory(accessTo(local), (memory) => {
    for (const run of merged) takeInMerge(memory, [run], run.git.branch, []);
  });
}

/** The memory of the repository around the current folder, brought up to date. This needs no model. */
export async function openMemory(env: NodeJS.ProcessEnv): Promise<MemoryAccess> {
  const [repository, operator] = [await findLocalRepository(process.cwd(), env), await readOperator(env)];
  const { root } = repository;
  const local = { ...repository, operator, clone: new Clone(root, env), runs: await localRuns(operator, root) };
  await addMergedChecks(local);
  return accessTo(local);
}
