import { hang, type Script, submit, write } from "./model/index.ts";
import type { Scenario } from "./scenario.ts";

export const plan = (extra = {}) =>
  submit({
    outcome: "plan",
    title: "Fix the greeting",
    summary: "The greeting is misspelt.",
    size: "trivial",
    criteria: ["The README greets correctly"],
    other: "Fix the greeting",
    ...extra,
  });

/** The shortest run that makes a commit: it gives the README that text. */
export const changesReadme = (text = "Welcome to the shop.", extra = {}): Record<string, Script> => ({
  planner: plan(),
  implementer: [
    write("README.md", `# Shop\n\n${text}\n`),
    submit({ summary: "Done.", commit_subject: "Change the greeting", ...extra }),
  ],
});

/** The shortest run of all: one model call, and no commit. */
export const answers = (answer = "It is fine as it is."): Record<string, Script> => ({
  planner: submit({ outcome: "answer", answer }),
});

export const neverPlans = (): Record<string, Script> => ({ planner: hang() });

/** Holds a script's replies back until `release` is called. */
export function held(script: Script) {
  let release: () => void;
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  return { release, script: () => released.then(() => script) };
}

/** What a scenario does from now on, for a test that shares it with others. */
export function observe(scenario: Scenario) {
  const [logs, requests] = [scenario.logs.length, scenario.model.requests.length];
  const logged = (message: string) => scenario.logs.slice(logs).filter(({ msg }) => msg === message);
  const calls = (agent?: string) =>
    scenario.model.requests.slice(requests).filter((request) => (agent ?? request.agent) === request.agent);
  return {
    logged,
    calls,
    /** The status with which each run ended. */
    endings: () => logged("Run ended").map(({ status }) => status),
    prompt: (agent = "planner") => calls(agent).at(-1)?.prompt,
    asked: (agent = "planner", times = 1) => scenario.until(() => calls(agent).length >= times),
  };
}
