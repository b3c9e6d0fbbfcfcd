import { realpath } from "node:fs/promises";
import { basename, sep } from "node:path";
import { AGENTS_FOLDER, PIPELINES_FOLDER, SETTINGS_FILES } from "../../config/locations.ts";
import type { Operator } from "../../config/operator/operator.ts";
import { readOperator } from "../../config/operator/read.ts";
import { branchName, freeBranchNames } from "../../core/branch-name.ts";
import { Fault } from "../../core/fault.ts";
import { hasEnded, type NewRun, newRunRecord, type RunRecord } from "../../core/run-record.ts";
import { requireCredential } from "../../model/model-settings.ts";
import { count } from "../../report/format.ts";
import { FolderRuns, newRunId } from "../../store/folder/runs.ts";
import { findLocalRepository, type LocalRepository, listUncommitted } from "../../workspace/local.ts";
import { Clone } from "./clone.ts";

/** The repository around the current folder, and where its runs are kept. */
export interface Project extends LocalRepository {
  head: string;
  operator: Operator;
  clone: Clone;
  runs: FolderRuns;
}

export async function openProject(folder: string, env: NodeJS.ProcessEnv): Promise<Project> {
  const repository = await findLocalRepository(folder, env);
  const { root, head } = repository;
  if (!head) throw new Fault("no-commits", "This repository has no commit yet.", "Commit your files, then try again.");
  const operator = await readOperator(env);
  requireCredential(operator.model);
  return { ...repository, head, operator, clone: new Clone(root, env), runs: await localRuns(operator, root) };
}

/** The name that the operator's grants know a local repository by. */
export function localName(root: string): string {
  return `local/${basename(root)}`;
}

export async function localRuns(operator: Operator, root: string): Promise<FolderRuns> {
  const dataDir = await realpath(operator.dataDir).catch(() => operator.dataDir);
  if (`${dataDir}${sep}`.startsWith(`${root}${sep}`)) {
    const message = `The data folder ${dataDir} is inside this repository's working tree.`;
    throw new Fault("data-dir-unusable", message, "Set ORCHESTRATE_DATA_DIR to a folder outside it.");
  }
  return new FolderRuns(dataDir, root);
}

/** A name that no branch has, and that no unfinished run is going to use. */
export async function freeBranch(project: Project, title: string): Promise<string> {
  const taken = await project.clone.branches();
  for (const id of await project.runs.ids()) {
    const other = await project.runs.load(id).catch(() => undefined);
    if (other && !hasEnded(other.status)) taken.push(other.git.branch);
  }
  return freeBranchNames(branchName(title), taken).next().value;
}

type Request = Pick<NewRun, "pipeline" | "mayCommit" | "budgetUsd"> & {
  title: string;
  text: string;
  git: Omit<NewRun["git"], "defaultBranch">;
};

export function newLocalRun(project: Project, { title, text, git, ...rest }: Request): RunRecord {
  return newRunRecord({
    ...rest,
    id: newRunId(new Date()),
    task: { title, text, requester: project.identity ?? { name: "you" } },
    git: { ...git, defaultBranch: project.defaultBranch ?? project.head },
  });
}

/** Notes on the uncommitted changes and settings that the user sees here and the run does not. */
export async function unseenWork({ root, operator, clone, head, defaultBranch }: Project): Promise<string[]> {
  const notes: string[] = [];
  const { length } = await listUncommitted(root, operator.hostEnv);
  if (length > 0) notes.push(`The run works from commits, so it leaves out ${count(length, "uncommitted change")}.`);
  const settings = [...SETTINGS_FILES, AGENTS_FOLDER, PIPELINES_FOLDER];
  if (defaultBranch && (await clone.differs(`refs/heads/${defaultBranch}`, head, settings))) {
    notes.push(`Settings, profiles and pipelines are read from ${defaultBranch}, and this branch has different ones.`);
  }
  return notes;
}
