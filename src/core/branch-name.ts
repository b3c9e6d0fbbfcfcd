const LONGEST_SLUG = 40;

/** A branch name that git accepts for any title: `orchestrate/12-add-search`. */
export function branchName(title: string, number?: number): string {
  const words = title
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const whole = (words ?? []).join("-");
  const slug = whole.length > LONGEST_SLUG ? whole.slice(0, LONGEST_SLUG + 1).replace(/-[^-]*$|.$/, "") : whole;
  return `orchestrate/${number === undefined ? "" : `${number}-`}${slug || "task"}`;
}
