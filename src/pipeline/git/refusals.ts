import { Fault } from "../../core/fault.ts";

const STALE_WORKFLOW = /refusing to allow .* to create or update workflow/;

/** The cure for each refusal that GitHub words in its own way. The first match counts. */
const REMEDIES: [RegExp, string][] = [
  [
    STALE_WORKFLOW,
    "The base branch's workflow files have changed, and the App may not push older ones. Merge the base into the saved work yourself",
  ],
  [/verified signatures|must be signed/i, "Signatures are required, so give the App a signing key"],
  [
    /push protection|cannot contain secrets/i,
    "GitHub's push protection found a secret. Allow it at the link in the log, or start a new run that leaves it out",
  ],
  [
    /GH001|file size|file path|file extension/i,
    "A rule on files forbids part of the change. Let the App bypass it, or start a new run that leaves that file out",
  ],
  [
    /commit message|email address|branch name|creations being restricted/i,
    "A rule on names or messages forbids this branch or its commits. Let the App bypass it",
  ],
  [/must not contain merge commits/i, "A rule forbids merge commits on this branch. Let the App bypass it"],
  [
    /directory file conflict|exists; cannot create/i,
    "Git cannot have both a branch `a` and a branch `a/b`. Rename the branch that is in the way",
  ],
  [/archived/i, "Unarchive the repository"],
];

/**
 * GitHub takes a workflow file from an App only if some branch already has it. Once the base changes one, the copy on
 * our new branch is refused although we never touched it.
 */
export function isStaleWorkflow(message: string): boolean {
  return STALE_WORKFLOW.test(message);
}

/** `otherwise` is the cure for a refusal that is not recognised. */
export function refusalFault(code: string, message: string, words: string, otherwise: string): Fault {
  const remedy = REMEDIES.find(([pattern]) => pattern.test(words))?.[1] ?? otherwise;
  return new Fault(code, message, `${remedy}, then resume.`, { reach: "run", log: words });
}
