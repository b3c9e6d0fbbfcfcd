import { factsOf } from "../../core/stage-kinds.ts";
import type { Uses } from "../context.ts";

export const IS_TRIVIAL = "The change is trivial.";

/** Returns the reason to skip a reviewing stage when the builders before it changed nothing. */
export function nothingBuilt({ run, definition, tree }: Uses<"run" | "definition" | "tree">): string | undefined {
  const earlier = run.ancestorsOf(definition.name);
  const writes = (role = ""): boolean | undefined => run.config.profiles.get(role)?.writer;
  const followsBuilder = run
    .definitions()
    .some(({ name, kind, role }) => earlier.has(name) && factsOf(kind).doesTask && writes(role));
  const headMoved = tree.head() !== run.record.git.start;
  return followsBuilder && run.record.mayCommit && !headMoved ? "Nothing was changed." : undefined;
}

/** The same for the built-in reviews. They are about a diff, and a trivial change does not get them. */
export function nothingToReview(context: Uses<"run" | "definition" | "tree">): string | undefined {
  const { run, definition } = context;
  const { plan, files, commits } = run.record;
  if (files.length === 0) return "Nothing was changed.";
  // What an earlier run left open needs a ruling, however small the change that is meant to fix it.
  if (factsOf(definition.kind).rulesOnEarlier && run.openEarlierFindings().length > 0) return nothingBuilt(context);
  // The plan's size counts only once code has compared it with a commit.
  return nothingBuilt(context) ?? (plan?.size === "trivial" && commits.length > 0 ? IS_TRIVIAL : undefined);
}
