import { randomBytes } from "node:crypto";
import { carryOver } from "../../../src/app/runs/carry-over.ts";
import { parseCommand } from "../../../src/app/text/command.ts";
import { branchName } from "../../../src/core/branch-name.ts";
import { dismissables } from "../../../src/core/dismiss.ts";
import { type Resumption, resumeRun } from "../../../src/core/resume.ts";
import { canResume, type NewRun, newRunRecord, type RunRecord, type Waiver } from "../../../src/core/run-record.ts";
import type { StandInRepository } from "../github/repository.ts";

export const REQUESTER = "maintainer";

export interface Run {
  record: RunRecord;
  /** The issue or pull request where it was asked for. */
  number: number;
  published?: unknown;
}

/** The runs of one issue or pull request, in memory. It turns a command into the record that the server would queue. */
export class Thread {
  readonly repo: StandInRepository;
  readonly issueNumber: number | undefined;
  pullNumber: number | undefined;
  readonly runs: Run[] = [];
  readonly waivers: Waiver[] = [];

  constructor(repo: StandInRepository, number: number) {
    const isPull = repo.pulls.some((pull) => pull.number === number);
    this.repo = repo;
    [this.issueNumber, this.pullNumber] = isPull ? [undefined, number] : [number, undefined];
  }

  /** Gives the run to carry out, if the command starts or resumes one. */
  obey(number: number, line: string): Run | undefined {
    if (![this.issueNumber, this.pullNumber].includes(number)) throw new Error("A repository has only one thread here");
    // Any name after `run` counts as a pipeline, and the run itself finds out whether there is one.
    const context = { pipelines: line.split(" ").slice(1, 2), hasUnfinishedRun: this.runs.length > 0 };
    const command = parseCommand({ line, below: "" }, context);
    const { kind, text, budgetUsd } = command;
    if (kind === "dismiss") return void this.#dismiss(command);
    if (kind === "resume" || kind === "approve") return this.#resume({ text, budgetUsd, approve: kind === "approve" });
    const ofTask = number === this.pullNumber && !text ? "polish" : "feature";
    const pipeline = { task: ofTask, run: command.pipeline, review: "review", update: "update" }[kind];
    if (!pipeline) throw new Error(`Only a server answers "/orchestrate ${line}"`);
    return this.#start(number, text, { pipeline, budgetUsd, mayCommit: pipeline !== "review" || command.fix === true });
  }

  #start(number: number, text: string, asked: Pick<NewRun, "pipeline" | "budgetUsd" | "mayCommit">): Run {
    const { title, body } = this.repo.issue(this.issueNumber ?? number);
    const pull = this.pullNumber && this.repo.pull(this.pullNumber);
    const { defaultBranch } = this.repo.state;
    const record = newRunRecord({
      ...asked,
      id: randomBytes(6).toString("hex"),
      task: { title, text: body ?? "", instructions: text ? [text] : [], requester: { name: REQUESTER } },
      git: {
        defaultBranch,
        baseBranch: pull?.base ?? defaultBranch,
        branch: pull?.branch ?? branchName(title, number),
      },
    });
    this.runs.push({ record, number });
    return this.#inherit(this.runs.at(-1));
  }

  #resume(resumption: Resumption): Run {
    const run = this.runs.at(-1);
    if (!canResume(run.record)) throw new Error(`A run that is ${run.record.status} cannot be resumed`);
    run.record = resumeRun(run.record, resumption);
    return this.#inherit(run);
  }

  #inherit(run: Run): Run {
    const others = this.runs.filter((other) => other !== run).map(({ record }) => record);
    run.record = carryOver(run.record, { waivers: this.waivers, nextFinding: 1 }, others);
    return run;
  }

  #dismiss({ id, reason }: { id: string; reason: string }): void {
    const { key, output } = dismissables(this.runs.map(({ record }) => record)).get(id);
    this.waivers.push({ key, by: REQUESTER, reason, output });
  }
}
