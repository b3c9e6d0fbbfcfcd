import pLimit from "p-limit";
import { sideBranchNames } from "../../core/branch-name.ts";
import type { Ledger } from "../../core/budget.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Repository, Workspace } from "../../workspace/workspace.ts";
import type { RunHost } from "../host.ts";
import { requireBranch } from "./find-head.ts";
import { isStaleWorkflow, refusalFault } from "./refusals.ts";

export interface CheckpointParts {
  record: RunRecord;
  host: RunHost;
  ledger: Ledger;
  repository: Repository;
  workspace: Workspace;
}

/**
 * Returns the function that saves a checkpoint. A new commit goes to a side ref before the record names it, so a saved
 * record never points at a commit that died with its worker. Before that push, the previous record is saved again, to check the lease.
 */
export function checkpointer({ record, host, ledger, repository, workspace }: CheckpointParts): () => Promise<void> {
  const oneAtATime = pLimit(1);
  let saved = structuredClone(record);

  const pushToSideRef = async (head: string): Promise<string> => {
    await host.save(saved);
    const name = `${record.id}/${head.slice(0, 12)}`;
    // The last choice is a branch, for hosts that refuse any other ref.
    const refs = [
      record.git.checkpointRef,
      `refs/orchestrate/runs/${name}`,
      ...sideBranchNames(`checkpoints/${name}`).map((branch) => `refs/heads/${branch}`),
    ];
    let refusal = "";
    for (const ref of refs.filter((candidate) => candidate !== undefined)) {
      let result = await repository.push(head, ref);
      if (result.kind === "refused" && isStaleWorkflow(result.message)) {
        // The tree may be in use, so the real merge waits for the push to the branch.
        const tip = await requireBranch(repository, record.git.baseBranch);
        result = await repository.push(await repository.enclose(head, tip), ref);
      }
      if (result.kind === "pushed") return ref;
      if (result.kind === "refused") refusal = result.message;
    }
    const remedy = "Give the App write access to the repository's contents";
    throw refusalFault("checkpoint-refused", "The repository refuses every push.", refusal, remedy);
  };

  return () =>
    oneAtATime(async () => {
      const notes = await workspace.readMemory();
      if (Object.keys(notes).length > 0) record.memory = await host.blobs.put(JSON.stringify(notes));
      record.costUsd = Math.max(record.costUsd, await ledger.spentUsd());
      // Other stages go on changing the record while this one is pushed.
      const next = structuredClone(record);
      const { head, pushed, start } = next.git;
      const replaced = record.git.checkpointRef;
      if (head && head !== saved.git.head && head !== pushed && head !== start) {
        next.git.checkpointRef = record.git.checkpointRef = await pushToSideRef(head);
      }
      await host.save(next);
      saved = next;
      if (replaced && replaced !== next.git.checkpointRef) await repository.deleteRef(replaced).catch(() => undefined);
    });
}
