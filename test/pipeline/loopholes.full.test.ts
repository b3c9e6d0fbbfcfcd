import { expect, test } from "@jest/globals";
import { command } from "../support/commands.ts";
import { idsIn, submit, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { DISCOUNT, SHIPPING, SHOP, suite } from "../support/projects/index.ts";
import { results, swarmFinding } from "../support/scripts/index.ts";
import { debateOf, statusOf } from "../support/shown.ts";

const { s, seen, runPipeline } = usePipeline();

test("the lead cannot rule a finding fixed that its fixer declined", async () => {
  const scripts = {
    ...swarmFinding(DISCOUNT.charge, SHIPPING.charge),
    fixer: ({ prompt }) =>
      idsIn(prompt)[0] === "F001" ? [DISCOUNT.fix, results(prompt)] : results(prompt, "declined", "Ask sales."),
  };
  const pull = { ...DISCOUNT.faulty, ...SHIPPING.faulty };
  const { repo } = await runPipeline(SHOP, scripts, { words: "swarm", pull });

  expect(idsIn(seen.prompt("team-lead"))).toEqual(["F001", "F002"]);
  expect(seen.endings()).toEqual(["partial"]);
  expect(debateOf(repo)).toMatch(/\| F001 \|.*fixed[^\n]*\n\| F002 \|.*open|\| F002 \|.*open[^\n]*\n\| F001 \|.*fixed/);
});

test("a conflict cannot be resolved by skipping a test, and the side that was dropped is listed", async () => {
  const path = "test/price.test.mjs";
  const expecting = (price: number, call = "test") => suite(`${call}("price", () => {\n  assert.ok(${price});\n});`);
  const repo = s.repository({ files: { ...SHOP, [path]: expecting(1) } });
  await repo.openPull({ branch: "prices", files: { [path]: expecting(2) } });
  await repo.push("main", { [path]: expecting(3) });
  const done = submit({ summary: "Resolved." });
  s.model.script({ implementer: [write(path, expecting(3, "test.skip")), done, write(path, expecting(3)), done] });
  await command(s, repo, 1, "update");

  expect(seen.calls("implementer")[2].results[0].text).toContain("skips a test");
  expect([seen.endings(), repo.file("prices", path)]).toEqual([["success"], expecting(3)]);
  expect(statusOf(repo)).toContain("Decided while resolving a conflict.");
});
