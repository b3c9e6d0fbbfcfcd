import type { Reproduction } from "../../core/finding.ts";
import { ask, isAgentFault, profileOf } from "../agents/agents.ts";
import { reproduceAnswer } from "../agents/answers.ts";
import { brief } from "../agents/briefing.ts";
import { tryReproduction } from "../checks/reproduction.ts";
import { announce, type StageRun, type StageWork } from "../context.ts";

/** For a bug, before it is fixed: a test that fails. The tests stage then holds the fix to it. */
export const reproduceStage: StageWork = {
  skip({ run }) {
    const { plan } = run.record;
    if (plan?.kind !== "bug") return "The task is not a bug.";
    return plan.size === "trivial" ? "Not reproduced: the change is trivial." : undefined;
  },

  perform: (at) =>
    at.run.lock.read(async () => {
      const { run, stage } = at;
      announce(at, "writing a test that fails");
      stage.commit = run.workspace.head();
      try {
        stage.summary = await reproduce(at);
      } catch (error) {
        if (!isAgentFault(error)) throw error;
        stage.summary = `Not reproduced: ${error.message}`;
      }
    }),
};

async function reproduce(at: StageRun): Promise<string> {
  const { run, stage, definition } = at;
  let tried: Reproduction | undefined;
  const { summary } = await ask(at, {
    profile: profileOf(run, definition.role ?? "test"),
    prompt: await brief(at, "reproduce"),
    answer: reproduceAnswer,
    async verify({ reproduction }) {
      tried = reproduction && (await tryReproduction(run, reproduction));
      return tried && tried.status !== "failing" ? `${tried.reason}\n${tried.outputBefore}` : undefined;
    },
  });
  if (!tried) return `Not reproduced: ${summary}`;
  stage.reproduction = { ...tried, status: "proved" };
  return `Reproduced: \`${tried.command}\` fails before the change. ${summary}`;
}
