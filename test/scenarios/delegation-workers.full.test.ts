import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { LIMITS } from "../../src/core/limits.ts";
import { command } from "../support/commands.ts";
import { call, hang, together } from "../support/model/index.ts";
import { startPostgres } from "../support/postgres.ts";
import { pipelineFile, README } from "../support/projects/index.ts";
import { changesReadme, done, held } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

let postgres: Awaited<ReturnType<typeof startPostgres>>;
const { s, seen } = useScenario(async () => {
  postgres = await startPostgres();
  return { env: { DATABASE_URL: postgres.url, ORCHESTRATE_RUNS_AT_ONCE: "1" } };
});
beforeAll(() => s.addWorker());
afterAll(() => postgres?.close());

const ticket = (title: string) => call("implement_ticket", { title, body: `All about ${title}.` });

test("a researcher's ticket for an existing issue is built by the worker that is free", async () => {
  const repo = s.repository({ files: { ...README, [pipelineFile("triage")]: "- { name: sort, role: researcher }" } });
  const answer = held(done("Handed on."));
  const handOn = call("implement_ticket", { issue: 2, body: "Mind the full stop." });
  s.model.script({ ...changesReadme(), researcher: ({ turn }) => (turn === 0 ? handOn : answer.script) });
  await repo.openIssue({ title: "The parent" });
  await repo.openIssue({ title: "Spelling" });
  await repo.comment(1, "/orchestrate run triage");
  await s.until(() => seen.endings().length > 0);
  answer.release();
  await s.idle();

  expect(seen.endings()).toEqual(["success", "unchanged"]);
  const taken = s.processes.map(({ logs }) =>
    logs.filter(({ msg }) => msg === "Run taken").map(({ number }) => number),
  );
  expect(taken.sort()).toEqual([[1], [2]]);
  expect(seen.prompt()).toContain("Mind the full stop.");
  expect(repo.pulls).toMatchObject([{ branch: "orchestrate/2-spelling", draft: false }]);
  expect(repo.pull().body).toContain(`${repo.url}/issues/1`);
  expect(statusOf(repo, 1)).toContain(`[Spelling](${repo.url}/issues/2)`);
});

test("two workers that ask for the last ticket at once get one, and cancelling the ended parent stops them all", async () => {
  const repo = s.repository({ files: { ...README, [pipelineFile("feature")]: "- { name: part, role: researcher }" } });
  const allButOne = Array.from({ length: LIMITS.tickets - 1 }, (_, index) => ticket(`Part ${index}`));
  const last = held([ticket("The last"), hang()]);
  s.model.script({ orchestrator: [together(...allButOne), done()], researcher: last.script });
  await repo.openIssue();
  await repo.comment(1, "/orchestrate run auto");
  await seen.asked("researcher", 2);
  last.release();
  await seen.asked("researcher", 4);
  const told = seen.calls("researcher").flatMap(({ results }) => results.map(({ text }) => text));
  await command(s, repo, 1, "cancel");

  expect(told.sort()).toEqual([
    expect.stringContaining(`at most ${LIMITS.tickets}`),
    expect.stringMatching(/^Started/),
  ]);
  expect(seen.endings()).toEqual(["unchanged", ...Array(LIMITS.tickets).fill("cancelled")]);
});
