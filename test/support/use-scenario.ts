import { afterAll, beforeAll, beforeEach } from "@jest/globals";
import { type Observer, observe } from "./observe.ts";
import { Scenario, type ScenarioOptions } from "./scenario.ts";
import { projectPath } from "./server-process.ts";
import type { StandIns, StandInsOptions } from "./stand-ins.ts";

/** `installs`: the repositories fetch packages, and so need this machine's certificates. */
type Given<Options> = (Options & { installs?: boolean }) | (() => Promise<Given<Options>> | Given<Options>);

/** One real server for the tests of a file or a `describe`. `seen` starts afresh with each test. */
export const useScenario = (options: Given<ScenarioOptions> = {}) => useStandIns(new Scenario(), options);

/** Options can come from a function, for those that have to be awaited. */
export function useStandIns<Options extends StandInsOptions, S extends StandIns<Options>>(
  s: S,
  given: Given<Options>,
): { s: S; seen: Observer } {
  const seen = observe(s);
  beforeAll(async () => {
    const { installs, ...options } = typeof given === "function" ? await given() : given;
    const operatorFile = installs ? undefined : projectPath("test/support/offline-operator.yml");
    await s.start({ ...options, env: { ORCHESTRATE_OPERATOR_FILE: operatorFile, ...options.env } });
  });
  beforeEach(seen.reset);
  afterAll(() => s.close());
  return { s, seen };
}
