import { runInNewContext } from "node:vm";
import { Fault } from "../../core/fault.ts";
import type { ReadonlyRun } from "../../core/run-record.ts";
import type { BranchRule, RunHost } from "../host.ts";

/** These let a branch move only by a pull request or to a commit that has passed elsewhere. A run pushes after each stage. */
const NO_DIRECT_PUSH =
  /^(update|pull_request|merge_queue|workflows|code_scanning|required_(status_checks|deployments))$/;
const PATTERN_TIMEOUT_MS = 200;

type Host = Pick<RunHost, "branchRules" | "author"> & { operator: Pick<RunHost["operator"], "signing"> };

/** Throws if a ruleset is sure to refuse the run's pushes. Rules on files and messages can be judged only by the push. */
export async function checkBranchRules(
  { git, stages }: Pick<ReadonlyRun, "git" | "stages">,
  host: Host,
): Promise<void> {
  const { signing } = host.operator;
  const { email } = signing?.identity ?? host.author;
  const objection = ({ type, parameters }: BranchRule): string | false => {
    switch (type) {
      case "creation":
        return !git.pushed && "restricts who creates it";
      case "branch_name_pattern":
        return !git.pushed && breaks(parameters, git.branch) && "forbids that name";
      case "commit_author_email_pattern":
      case "committer_email_pattern":
        return breaks(parameters, email) && `forbids commits from ${email}`;
      case "required_signatures":
        return !signing && "requires signatures, and the App has no signing key (ORCHESTRATE_SIGNING_KEY)";
      case "required_linear_history":
        return stages.some(({ kind }) => kind === "merge") && "forbids merge commits";
      default:
        return NO_DIRECT_PUSH.test(type) && `allows no direct push (${type})`;
    }
  };
  // Some plans and servers have no rulesets, and the push still finds out whatever cannot be read here.
  const rules = (await host.branchRules?.(git.branch).catch(() => undefined)) ?? [];
  const objections = rules.flatMap((rule) => {
    const words = objection(rule);
    return words ? `the ruleset "${rule.ruleset}" ${words}` : [];
  });
  if (objections.length === 0) return;
  throw new Fault(
    "branch-rules",
    `GitHub would refuse a push to ${git.branch}, so nothing was spent: ${objections.join("; ")}.`,
    "Meet the rule, leave this branch out of the ruleset, or put the App on its bypass list. Then resume, which goes ahead without this check.",
    { reach: "run" },
  );
}

function breaks({ operator, pattern = "", negate = false }: BranchRule["parameters"] = {}, text: string): boolean {
  const matches = new Map([
    ["starts_with", text.startsWith(pattern)],
    ["ends_with", text.endsWith(pattern)],
    ["contains", text.includes(pattern)],
  ]);
  try {
    const limit = { timeout: PATTERN_TIMEOUT_MS };
    if (operator === "regex")
      return runInNewContext("RegExp(pattern, 'u').test(text)", { pattern, text }, limit) === negate;
  } catch {
    // GitHub's patterns are RE2. One that JavaScript cannot read, or finish, proves nothing.
  }
  return matches.get(operator ?? "") === negate;
}
