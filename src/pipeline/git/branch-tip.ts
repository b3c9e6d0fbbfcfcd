import { Fault } from "../../core/fault.ts";
import { isObjectId } from "../../workspace/object-store.ts";
import type { Repository } from "../../workspace/workspace.ts";

/** A branch's tip. In local mode the base may be a commit rather than a branch. */
export function tipOf(repository: Repository, branch: string): Promise<string | undefined> {
  return repository.fetch(isObjectId(branch) ? branch : `refs/heads/${branch}`);
}

export async function requireBranch(repository: Repository, branch: string): Promise<string> {
  const tip = await tipOf(repository, branch);
  if (tip) return tip;
  const message = `The repository has no commits on ${branch}, so there is nothing to build on.`;
  throw new Fault("no-branch", message, "Push a first commit to it, then ask again.", { reach: "run" });
}
