import type { LogEntry } from "./server-process.ts";
import type { StandIns } from "./stand-ins.ts";

export type Observer = ReturnType<typeof observe>;

/** What a scenario does from now on, for a test that shares it with others. */
export function observe(scenario: StandIns & { logs?: LogEntry[] }) {
  const counts = () => ({
    logs: scenario.logs?.length,
    requests: scenario.model?.requests.length,
    endings: scenario.endings.length,
  });
  let from = counts();
  const calls = (agent?: string) =>
    scenario.model.requests.slice(from.requests).filter((request) => (agent ?? request.agent) === request.agent);
  return {
    calls,
    /** Only a server has a log. */
    logged: (message: string) => scenario.logs.slice(from.logs).filter(({ msg }) => msg === message),
    /** The status with which each run ended. */
    endings: () => scenario.endings.slice(from.endings),
    prompt: (agent = "planner") => calls(agent).at(-1)?.prompt,
    asked: (agent = "planner", times = 1) => scenario.until(() => calls(agent).length >= times),
    /** Forgets what has happened so far. */
    reset() {
      from = counts();
    },
  };
}
