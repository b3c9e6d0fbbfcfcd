import type { Reproduction } from "../../../core/finding.ts";
import { reproduceAnswer } from "../../agents/answers.ts";
import { isAgentFault } from "../../agents/question.ts";
import { tryReproduction } from "../../checks/reproduction.ts";
import type { StageContext, StageWork } from "../../context.ts";

/** For a bug, before it is fixed: a test that fails. The tests stage then holds the fix to it. */
export const work: StageWork = {
  skip({ run }) {
    const { plan } = run.record;
    if (plan?.kind !== "bug") return "The task is not a bug.";
    return plan.size === "trivial" ? "Not reproduced: the change is trivial." : undefined;
  },

  perform: (context) =>
    context.tree.read(async () => {
      const { report, tree } = context;
      report.activity("writing a test that fails");
      report.stage.commit = tree.head();
      try {
        report.stage.summary = await reproduce(context);
      } catch (error) {
        if (!isAgentFault(error)) throw error;
        report.stage.summary = `Not reproduced: ${error.message}`;
      }
    }),
};

async function reproduce(context: StageContext): Promise<string> {
  const { definition, run, report, briefing, agents } = context;
  let tried: Reproduction | undefined;
  const { summary } = await agents.ask({
    profile: run.profile(definition.role ?? "test"),
    prompt: await briefing.prompt("reproduce"),
    answer: reproduceAnswer,
    async verify({ reproduction }) {
      tried = reproduction && (await tryReproduction(context, reproduction));
      return tried && tried.status !== "failing" ? `${tried.reason}\n${tried.outputBefore}` : undefined;
    },
  });
  if (!tried) return `Not reproduced: ${summary}`;
  report.stage.reproduction = { ...tried, status: "proved" };
  return `Reproduced: \`${tried.command}\` fails before the change. ${summary}`;
}
