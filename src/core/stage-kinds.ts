/** What the settings, the verdict and the reports have to know about a kind of stage. */
export interface KindFacts {
  /** It makes the plan, so it is the only stage that runs while a person's answer or approval is awaited. */
  plans?: boolean;
  /** Its `role` does the task itself: that agent fixes the stage's findings and may start child runs. */
  doesTask?: boolean;
  /** It has no agent of its own, so a pipeline must give it a `role`. That agent's summary is the stage's result. */
  needsRole?: boolean;
  /** A pipeline may write `role: <kind>` in place of `kind: <kind>`. */
  namedByRole?: boolean;
  /** It judges code that is already there, so passing it is a result even when the run made no commit. */
  givesVerdict?: boolean;
  /** A model judges the code in it, so the reports give its opinion and the commit that it saw. */
  reviews?: boolean;
  /** What the reports call that review. The default is the stage's name. */
  title?: string;
  /** The list of stages quotes its agent's summary. */
  quotesAgent?: boolean;
  /** A pipeline must give it a `command`, and may give it no `role`. */
  runsCommand?: boolean;
  /** Its checks can prove a criterion. */
  proves?: boolean;
  /** Its agent tries each criterion by using the change. */
  walksCriteria?: boolean;
  /** It runs the suite and finds out what the new tests are worth, so a builder's stage need not. */
  runsSuite?: boolean;
  /** It replays the standing checks, so a builder's stage need not. */
  replaysStanding?: boolean;
  /** It changes the code only in a fix round. */
  onlyReads?: boolean;
  /** It rules on the findings that earlier runs left open, and stays partial while one of them blocks. */
  rulesOnEarlier?: boolean;
  /** The agents that it calls when the pipeline names none. */
  agents?: readonly string[];
  /** The agent that fixes its findings when the pipeline names none. */
  fixer?: string;
}

/** Every kind that a pipeline can use. The work of each is in `pipeline/stages/<kind>/stage.ts`. */
const KINDS = {
  plan: { plans: true, agents: ["planner"] },
  agent: { doesTask: true, needsRole: true, quotesAgent: true },
  gate: { givesVerdict: true, needsRole: true, reviews: true, quotesAgent: true },
  command: { givesVerdict: true, onlyReads: true, runsCommand: true },
  reproduce: {},
  "ui-review": {
    givesVerdict: true,
    reviews: true,
    title: "UI review",
    onlyReads: true,
    namedByRole: true,
    agents: ["ui-review"],
    fixer: "frontend",
  },
  tests: { givesVerdict: true, proves: true, runsSuite: true, namedByRole: true, agents: ["test"] },
  qa: {
    givesVerdict: true,
    reviews: true,
    title: "QA",
    proves: true,
    walksCriteria: true,
    replaysStanding: true,
    onlyReads: true,
    namedByRole: true,
    agents: ["qa"],
  },
  swarm: {
    givesVerdict: true,
    reviews: true,
    title: "Swarm review",
    replaysStanding: true,
    namedByRole: true,
    rulesOnEarlier: true,
    agents: ["scanner", "prosecutor", "defender", "team-lead"],
    fixer: "fixer",
  },
  merge: { quotesAgent: true },
  ci: { quotesAgent: true },
} satisfies Record<string, KindFacts>;

/** The name and the kind of the stage that code adds at the end of every run. */
export const FINAL_GATE = "final-gate";

export type PipelineKind = keyof typeof KINDS;
export type StageKind = PipelineKind | typeof FINAL_GATE;

export const PIPELINE_KINDS = Object.keys(KINDS) as PipelineKind[];

export function factsOf(kind: StageKind): KindFacts {
  return kind === FINAL_GATE ? {} : KINDS[kind];
}
