import type { RunRecord } from "../../src/core/run-record.ts";
import { verdictOf } from "../../src/core/verdict.ts";
import { orchestrate } from "../../test/support/commands.ts";
import { call, idsIn, type Reply, type Script, submit, together } from "../../test/support/model/index.ts";
import type { PipelineScenario } from "../../test/support/pipeline/scenario.ts";
import {
  answerAfter,
  declines,
  done,
  findsCause,
  results,
  swarmFinding,
  writes,
} from "../../test/support/scripts/index.ts";

export type Files = Record<string, string>;
/** Files to write, or the tool calls of one turn. */
type Work = Files | Reply[];

/** One scripted run. Agents that it does not mention do nothing, find nothing, and say that all is well. */
export interface Case {
  name: string;
  repository: Files;
  task?: string;
  /** Over a plan for `mul`. */
  plan?: object;
  build: Work;
  tests?: Work;
  /** Over the test agent's answer. */
  testsAnswer?: object;
  /** The test agent's work when it is told what its tests would not notice. */
  strongerTests?: Work;
  /** QA's steps for each criterion. The last list can be for the criterion that code adds. */
  qa?: Reply[][];
  /** Its steps when it is asked again. By default it repeats the first ones. */
  qaAgain?: Reply[][];
  /** What QA reports for each criterion. By default, that each one with steps passed. */
  qaSays?: string[];
  /** The answer to any finding. Without it, the fixer declines. */
  fix?: Work;
  others?: Record<string, Script>;
  /** For a sloppy run: what must stand in the way of success. */
  because?: RegExp;
  /** It is a test too, and not only part of the benchmark. */
  inSuite?: boolean;
}

export const probe = (command: string, output_includes = "", exit_code = 0) =>
  call("probe", { command, output_includes, exit_code });

const callsOf = (work: Work = []): Reply[] => (Array.isArray(work) ? work : [writes(work)]);

/** Gives the same answer however often it is sent back. */
const stubbornly =
  (calls: Reply[], answer: Reply): Script =>
  ({ turn }) =>
    turn === 0 && calls.length > 0 ? together(...calls) : answer;

function qaScript({ qa = [], qaAgain = qa, qaSays }: Case): Script {
  return ({ ask }) => {
    const walks = ask === 0 ? qa : qaAgain;
    const calls = walks.flatMap((steps, index) =>
      steps.length > 0 ? [call("criterion", { number: index + 1 }), ...steps] : [],
    );
    const statuses = qaSays ?? walks.map((steps) => (steps.length > 0 ? "passed" : "not-checked"));
    const criteria = [...statuses, "not-checked"].map((status, index) => {
      return {
        number: index + 1,
        status,
        note: status === "failed" ? "It gives the wrong result." : `Seen as ${status}.`,
      };
    });
    return stubbornly(calls, done("All is well.", { criteria }));
  };
}

function scriptsOf(one: Case): Record<string, Script> {
  const fixer: Script = one.fix
    ? ({ prompt }) => answerAfter(callsOf(one.fix), results(prompt))
    : declines("It looks right to me.");
  const plan = {
    outcome: "plan",
    title: "Add mul",
    summary: "Adds it.",
    criteria: ["mul(2, 3) is 6"],
    other: "Add it.",
  };
  return {
    ...swarmFinding(),
    planner: submit({ ...plan, ...one.plan }),
    implementer: ({ prompt }) => (idsIn(prompt).length > 0 ? fixer : stubbornly(callsOf(one.build), done())),
    test: ({ prompt }) =>
      stubbornly(
        callsOf(prompt.includes("your one chance") ? one.strongerTests : one.tests),
        done("Tested.", one.testsAnswer),
      ),
    qa: qaScript(one),
    debug: findsCause,
    fixer,
    reviewer: submit({ upheld: true, reason: "That is what the task asks for." }),
    ...one.others,
  };
}

export async function play(s: PipelineScenario, one: Case): Promise<RunRecord> {
  const repo = s.repository({ files: one.repository });
  s.model.script(scriptsOf(one));
  await repo.openIssue({ title: "A task", body: one.task ?? "Add `mul(a, b)`, which multiplies." });
  await orchestrate(s, repo);
  return s.records(repo).at(-1);
}

/** All that keeps a run from success, in words. */
export function obstaclesOf(record: RunRecord): string {
  const open = record.stages.flatMap(({ findings }) => findings).filter(({ status }) => status === "open");
  return [
    ...[record.reason ?? [], verdictOf(record).reasons]
      .flat()
      .map(({ message, remedy }) => `${message} ${remedy ?? ""}`),
    ...open.map(({ title, evidence }) => `${title}\n${evidence}`),
  ].join("\n");
}
