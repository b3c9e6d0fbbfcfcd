const LONGEST_SLUG = 40;
/** The start of the name of every branch that a run creates. */
export const BRANCH_PREFIX = "orchestrate";

/** A branch name that git accepts for any title: `orchestrate/12-add-search`. */
export function branchName(title: string, number?: number): string {
  const words = title
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const whole = (words ?? []).join("-");
  const slug = whole.length > LONGEST_SLUG ? whole.slice(0, LONGEST_SLUG + 1).replace(/-[^-]*$|.$/, "") : whole;
  return `${BRANCH_PREFIX}/${number === undefined ? "" : `${number}-`}${slug || "task"}`;
}

/** The names to try for a run's side branch. A branch named `orchestrate` blocks the first. */
export function sideBranchNames(name: string): string[] {
  return [`${BRANCH_PREFIX}/${name}`, `${BRANCH_PREFIX}-${name}`];
}

/** True if git cannot create `name` beside these branches: a name is a path, and cannot be both a file and a folder. */
export function isBranchBlocked(name: string, branches: readonly string[]): boolean {
  const isWithin = (inner: string, outer: string): boolean => `${inner}/`.startsWith(`${outer}/`);
  return branches.some((branch) => isWithin(name, branch) || isWithin(branch, name));
}

/** The names that git can create beside these branches, best first: `wanted`, then `wanted-2` and so on. */
export function* freeBranchNames(wanted: string, branches: readonly string[]): Generator<string, never> {
  // A branch named `orchestrate` blocks every name under `orchestrate/`.
  const stem = branches.some((branch) => wanted.startsWith(`${branch}/`)) ? wanted.replaceAll("/", "-") : wanted;
  for (let copy = 1; ; copy++) {
    const name = copy === 1 ? stem : `${stem}-${copy}`;
    if (!isBranchBlocked(name, branches)) yield name;
  }
}

/** The number of the issue that a run's branch is named for. */
export function issueNumberOf(branch: string): number | undefined {
  const number = new RegExp(`^${BRANCH_PREFIX}[/-](\\d+)-`).exec(branch)?.[1];
  return number === undefined ? undefined : Number(number);
}
