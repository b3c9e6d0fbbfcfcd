import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { packagePath } from "../../config/package-root.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { Git } from "../../workspace/git.ts";
import { findLocalRepository } from "../../workspace/local.ts";

const WORKFLOW = ".github/workflows/orchestrate.yml";
/** What the template has in place of the action's address. No account can have this name. */
const PLACEHOLDER = "YOUR_ORGANISATION_/orchestrate@main";

/** Writes the workflow into the repository around the current folder. `given` is the action's address, if any. */
export async function run(given: string | true, env: Environment): Promise<number> {
  if (given !== true && !/^[\w-]+\/[\w./-]+@[\w./-]+$/.test(given)) {
    const remedy =
      "Name the repository that holds Orchestrate and a commit, tag or branch: `--action acme/orchestrate@main`.";
    throw new Fault("setup-action", `${JSON.stringify(given)} is not the address of an action.`, remedy);
  }
  const path = join((await findLocalRepository(process.cwd(), env)).root, WORKFLOW);
  const uses = given === true ? await ownAddress(env) : given;
  const workflow = (await readFile(packagePath("examples/workflow.yml"), "utf8")).replaceAll(PLACEHOLDER, uses);
  if (existsSync(path) && (await readFile(path, "utf8")) !== workflow) {
    throw new Fault(
      "already-set-up",
      `${WORKFLOW} exists already, and was left as it is.`,
      "Delete it to get a new one.",
    );
  }
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, workflow);
  const steps = [
    ...(uses === PLACEHOLDER
      ? [`In it, replace ${PLACEHOLDER} with the repository that holds your copy of Orchestrate.`]
      : []),
    "Add the repository secret ANTHROPIC_API_KEY, as with `gh secret set ANTHROPIC_API_KEY`.",
    'Under Settings, Actions, General, turn on "Allow GitHub Actions to create and approve pull requests".',
    "Commit the workflow to the default branch, and add the label `orchestrate` to an issue.",
  ];
  process.stdout.write(`Wrote ${WORKFLOW}. Next:\n${steps.map((step, index) => `  ${index + 1}. ${step}\n`).join("")}`);
  return 0;
}

/** If this copy of Orchestrate is a clone from GitHub: that repository, pinned to the last commit that was fetched. */
async function ownAddress(env: Environment): Promise<string> {
  const ask = async (...args: string[]): Promise<string> =>
    String((await new Git(env, { GIT_DIR: packagePath(".git") }).attempt(args)).stdout).trim();
  const repository = /github\.com[:/]([\w-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(
    await ask("remote", "get-url", "origin"),
  )?.[1];
  const commit = await ask("rev-parse", "--quiet", "--verify", "refs/remotes/origin/HEAD");
  return repository && commit ? `${repository}@${commit}` : PLACEHOLDER;
}
