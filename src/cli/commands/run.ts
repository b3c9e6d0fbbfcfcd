import { Fault } from "../../core/fault.ts";
import { titleOf } from "../../report/format.ts";
import { startRun } from "../local/attempt.ts";
import type { LocalOptions } from "../local/outcome.ts";
import { freeBranch, newLocalRun, openProject } from "../local/project.ts";

export interface RunOptions extends LocalOptions {
  pipeline: string;
}

export async function run(words: string[], options: RunOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const text = words.join(" ").trim();
  if (!text) {
    throw new Fault("no-task", "The task is empty.", 'Say what to do, as in `orchestrate run "Add a search field"`.');
  }
  const project = await openProject(process.cwd(), env);
  const title = titleOf(text);
  const record = newLocalRun(project, {
    pipeline: options.pipeline,
    mayCommit: true,
    budgetUsd: options.budget,
    title,
    text: text === title ? "" : text,
    git: { baseBranch: project.branch ?? project.head, branch: await freeBranch(project, title) },
  });
  return startRun(record, project, options);
}
