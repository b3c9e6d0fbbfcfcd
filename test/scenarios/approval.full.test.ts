import { expect, test } from "@jest/globals";
import { command, request } from "../support/commands.ts";
import { README, SETTINGS } from "../support/projects/index.ts";
import { changesReadme, plansGreeting } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario();

test("a plan is revised, and the revision is built once it is approved; one that cannot work is not offered", async () => {
  const repo = s.repository({ files: { ...README, [SETTINGS]: "approve_plan: true\ncommands:\n  install: exit 7" } });
  s.model.script({ planner: plansGreeting({ size: "normal" }) });
  await request(s, repo);
  expect(statusOf(repo, 1)).toMatch(/^### Failed in plan/);

  await repo.push("main", { [SETTINGS]: "approve_plan: true" });
  s.model.script({ planner: plansGreeting({ summary: "Say hello." }) });
  await command(s, repo, 1, "resume");
  expect(statusOf(repo, 1)).toMatch(/the plan needs approval[\s\S]*Say hello\./);

  s.model.script({ ...changesReadme(), planner: plansGreeting({ summary: "Say welcome.", other: "Write Welcome" }) });
  await command(s, repo, 1, "be warmer");
  expect(seen.prompt()).toMatch(/be warmer[\s\S]*Say hello\./);
  expect([statusOf(repo, 1).includes("Say welcome."), seen.calls("implementer")]).toEqual([true, []]);

  await repo.push("main", { "later.txt": "While the plan waited" });
  await command(s, repo, 1, "approve");
  expect(seen.endings()).toEqual(["failed", "waiting", "waiting", "success"]);
  expect(seen.calls("planner")).toHaveLength(3);
  expect(seen.prompt("implementer")).toContain("Write Welcome");
  expect(repo.files(repo.pull().branch)).toContain("later.txt");
});

test("a command in an inline thread revises the plan that is waiting, and starts no second run", async () => {
  const repo = s.repository({ files: { "README.md": "# Shop\n", ".github/orchestrate.yml": "approve_plan: true\n" } });
  const { number } = await repo.openPull({ branch: "greeting", files: { "README.md": "# Shop\n\nHi.\n" } });
  s.model.script(changesReadme());
  await repo.comment(number, "/orchestrate Greet people");
  await s.idle();
  await repo.review(number, { comments: [{ path: "README.md", line: 3, body: "/orchestrate Be formal" }] });
  await s.idle();

  expect(seen.endings()).toEqual(["waiting", "waiting"]);
  expect(new Set(seen.logged("Run ended").map(({ run }) => run)).size).toBe(1);
  expect(seen.prompt()).toMatch(/On README.md:3: .*Be formal/);
});
