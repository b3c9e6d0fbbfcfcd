import { ancestorsOf } from "../agents/briefing.ts";
import type { StageRun } from "../context.ts";
import { openFindings } from "../findings/report.ts";

/** Why there is nothing for a reviewing stage to look at, if the builders before it left nothing. */
export function nothingBuilt({ run, stage }: StageRun): string | undefined {
  const earlier = ancestorsOf(run, stage.name);
  const followsBuilder = run.config.pipelines
    .get(run.record.pipeline)
    ?.stages.some(
      ({ name, kind, role }) => earlier.has(name) && kind === "agent" && run.config.profiles.get(role ?? "")?.writer,
    );
  const headMoved = run.workspace.head() !== run.record.git.start;
  return followsBuilder && run.record.mayCommit && !headMoved ? "Nothing was changed." : undefined;
}

/** The same for the built-in reviews, which are about a diff, and which a trivial change does not get. */
export function nothingToReview(at: StageRun): string | undefined {
  const { plan, files, commits } = at.run.record;
  if (files.length === 0) return "Nothing was changed.";
  // The lead has to rule on what an earlier run left open, however small the change that is meant to mend it.
  if (at.stage.kind === "swarm" && openFindings(at.run.record.earlierFindings).length > 0) return nothingBuilt(at);
  // A plan's word on size counts only once code has compared it with what was built.
  return nothingBuilt(at) ?? (plan?.size === "trivial" && commits.length > 0 ? "The change is trivial." : undefined);
}
