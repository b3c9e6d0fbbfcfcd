import { Fault } from "../../core/fault.ts";
import { shortSha } from "../../report/format.ts";
import { startRun } from "../local/attempt.ts";
import type { LocalOptions } from "../local/outcome.ts";
import { freeBranch, newLocalRun, openProject, type Project } from "../local/project.ts";

export interface ReviewOptions extends LocalOptions {
  base?: string;
  fix?: boolean;
}

/** The commit messages stand in for a pull request's description. */
const MESSAGES = 50;

export async function run(options: ReviewOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const project = await openProject(process.cwd(), env);
  const { head, branch } = project;
  const base = await findBase(project, options.base);
  const name = branch ?? shortSha(head);
  const source = options.fix
    ? { branch: await freeBranch(project, `fix ${name}`) }
    : { branch: name, sourceRef: branch ? undefined : head };
  const record = newLocalRun(project, {
    pipeline: "review",
    mayCommit: Boolean(options.fix),
    budgetUsd: options.budget,
    title: `Review of ${name}`,
    text: await project.clone.messages(base, head, MESSAGES),
    git: { ...source, baseBranch: base },
  });
  return startRun(record, project, { ...options, branchFrom: options.fix ? head : undefined });
}

/** The commit where HEAD left the base. */
async function findBase({ clone, head, defaultBranch }: Project, given: string | undefined): Promise<string> {
  const remedy = "Name the branch or commit to compare with, as in `--base origin/main` or `--base HEAD~1`.";
  const name = given ?? defaultBranch;
  if (name === undefined) throw new Fault("no-base", "This repository has no default branch.", remedy);
  const commit = await (given === undefined ? clone.tip(name) : clone.resolve(name));
  if (!commit) throw new Fault("no-base", `${JSON.stringify(name)} is no branch, tag or commit here.`, remedy);
  const base = await clone.mergeBase(commit, head);
  if (!base) throw new Fault("no-base", `HEAD has no history in common with ${name}.`, remedy);
  if (base !== head) return base;
  const cure = "Commit your changes on a branch, or name an earlier commit, as in `--base HEAD~1`.";
  throw new Fault("nothing-to-review", `HEAD has no commit that ${name} lacks, so there is nothing to review.`, cure);
}
