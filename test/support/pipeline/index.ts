import { orchestrate } from "../commands.ts";
import type { Files } from "../github/bare-git.ts";
import type { Script } from "../model/index.ts";
import { useStandIns } from "../use-scenario.ts";
import { PipelineScenario, type PipelineScenarioOptions } from "./scenario.ts";

interface RunOptions {
  /** What follows `/orchestrate`, such as `run audit --budget 2` or `review`. */
  words?: string;
  /** Asks on a person's pull request with these files, from the branch `topic`, and not on an issue. */
  pull?: Files;
}

/** As `useScenario`, with the pipeline in this process and no server. For tests of the pipeline's rules. */
export function usePipeline(
  options: Parameters<typeof useStandIns<PipelineScenarioOptions, PipelineScenario>>[1] = {},
) {
  const { s, seen } = useStandIns(new PipelineScenario(), options);

  /** One run in a new repository. It gives the record, what people see, and `next` for further commands. */
  async function runPipeline(files: Files, scripts: Record<string, Script> = {}, { words, pull }: RunOptions = {}) {
    const repo = s.repository({ files });
    if (pull) await repo.openPull({ branch: "topic", files: pull });
    const next = async (command?: string, changed: Record<string, Script> = {}) => {
      s.model.script(changed);
      return { ...(await orchestrate(s, repo, command)), record: s.records(repo).at(-1), repo, next };
    };
    return next(words, scripts);
  }

  return { s, seen, runPipeline };
}
