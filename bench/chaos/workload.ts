import { markerOf } from "../../src/github/marker.ts";
import type { StandInRepository } from "../../test/support/github/repository.ts";
import {
  call,
  costing,
  play,
  type RecordedRequest,
  type Script,
  submit,
  together,
} from "../../test/support/model/index.ts";
import { openShop } from "../../test/support/projects/index.ts";
import type { Scenario } from "../../test/support/scenario.ts";
import { builder, builds, fixes, goesWell, testsDelivery, writeDelivery } from "../../test/support/scripts/index.ts";
import { shown } from "../../test/support/shown.ts";

// What each run does, and how its outcome is audited from outside: from the stand-ins, never from the App's own books.

const ROOMY_USD = 20;
/** Runs out part of the way through. */
const TIGHT_USD = 0.5;
const OUTPUT_TOKENS = 3500;
const SUBJECTS = ["Add the delivery charge", "Test the delivery charge"];

/** Dollars per million tokens: input, output, the cheaper cache write, cache read. */
const PRICES = { opus: [4, 20, 5, 0.2], sonnet: [2, 10, 2.5, 0.1] };

export interface Job {
  title: string;
  repo: StandInRepository;
  budgetUsd: number;
  resumes: number;
}

/** A build whose test fails, a fix round, QA and a scan. */
export function scripts(): Record<string, Script> {
  const probe = call("probe", { command: `node -p "require('./delivery.js').delivery(50)"`, output_includes: "0" });
  const criteria = [
    { number: 1, status: "passed", note: "It is free." },
    { number: 2, status: "not-checked", note: "There is no page." },
  ];
  const all: Record<string, Script> = {
    ...goesWell(),
    backend: builder(builds(SUBJECTS[0], writeDelivery("total > 50")), fixes("50 is free too.", writeDelivery())),
    test: testsDelivery(50),
    qa: [together(call("criterion", { number: 1 }), probe), submit({ summary: "It works.", criteria })],
  };
  const costly =
    (script: Script): Script =>
    async (request) =>
      costing(OUTPUT_TOKENS, await play(script, request));
  return Object.fromEntries(Object.entries(all).map(([agent, script]) => [agent, costly(script)]));
}

export async function startJob(s: Scenario, number: number): Promise<Job> {
  const job = {
    title: `Charge for delivery (${number})`,
    repo: openShop(s, { app: false }),
    budgetUsd: number % 4 === 0 ? TIGHT_USD : ROOMY_USD,
    resumes: 0,
  };
  await job.repo.openIssue({ title: job.title, body: "It is free from 50." });
  await job.repo.comment(1, `/orchestrate --budget ${job.budgetUsd}`);
  return job;
}

export function hasEnded({ repo }: Job): boolean {
  return repo
    .botComments(1)
    .some(({ body }) => /^### (?:Success|Partial|Failed)/.test(body) && !body.includes("worker died 3 times"));
}

/** Resumes the runs that three crashes have ended, as their comments ask, and gives their number. */
export async function resumeCrashed(s: Scenario, jobs: readonly Job[]): Promise<number> {
  const crashed = jobs.filter((job) => job.resumes < crashEndings(s, job));
  for (const job of crashed) {
    job.resumes += 1;
    await job.repo.comment(1, "/orchestrate resume");
  }
  return crashed.length;
}

function crashEndings({ logs }: Scenario, { repo }: Job): number {
  const { owner, repo: name } = repo.address;
  const id = logs.find(({ repository }) => repository === `${owner}/${name}`)?.run;
  return logs.filter(({ msg, run, reason }) => msg === "Run ended" && run === id && reason === "crashed").length;
}

/** It reached success, or stopped at its budget. Anything else is a lost run. */
export function isDone({ repo, budgetUsd }: Job): boolean {
  const { verdict, status, pull, subjects } = shown(repo);
  if (budgetUsd === TIGHT_USD && verdict.startsWith("Partial") && status.includes("reached its budget")) return true;
  if (!verdict.startsWith("Success") || !pull || pull.draft) return false;
  return (
    SUBJECTS.every((subject) => subjects.includes(subject)) && repo.file(pull.branch, "delivery.js").includes(">= 50")
  );
}

export function duplicatesOf({ repo, title }: Job): string[] {
  const repeated = (kind: string, names: string[]) =>
    names.filter((name, index) => names.indexOf(name) !== index).map((name) => `${title}: ${kind} ${name}`);
  const threads = [1, ...repo.pulls.map(({ number }) => number)];
  return [
    ...repeated(
      "pull request",
      repo.pulls.map(() => "for the issue"),
    ),
    ...threads.flatMap((number) =>
      repeated(
        "comment",
        repo.botComments(number).map(({ body }) => markerOf(body) ?? body),
      ),
    ),
    ...repeated(
      "commit",
      shown(repo).subjects.map((subject) => subject.replace(/, round \d+$/, "")),
    ),
  ];
}

/** What the API would bill: every stream that began, whether or not anyone was left to read it. */
export function billedUsd(job: Job, requests: readonly RecordedRequest[]): number {
  let total = 0;
  for (const { usage, model, firstPrompt } of requests) {
    if (!usage || !firstPrompt.includes(job.title)) continue;
    const [input, output, write, read] = PRICES[model.includes("opus") ? "opus" : "sonnet"];
    total += usage.input_tokens * input + usage.output_tokens * output;
    total += usage.cache_creation_input_tokens * write + usage.cache_read_input_tokens * read;
  }
  return total / 1e6;
}
