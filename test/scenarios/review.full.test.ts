import { expect, test } from "@jest/globals";
import { idsIn, submit } from "../support/model/index.ts";
import { CART, DISCOUNT, DISCOUNT_TEST, SHIPPING, SHOP, TAX } from "../support/projects/index.ts";
import { advocate, filesOf, fixer, lead, real, scanner, swarmFinding } from "../support/scripts/index.ts";
import { debateOf, plain, rowOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario();

async function ask(repo, command: string) {
  seen.reset();
  await repo.comment(1, `/orchestrate ${command}`);
  await s.idle();
}

const provesTheFirst = advocate((id) => real(id === "F001" && { reproduction: DISCOUNT_TEST }));
const resolved = (repo) => repo.reviewComments(1).flatMap(({ path, resolvedBy }) => (resolvedBy ? [path] : []));

test("a review commits nothing and suggests fixes, and --fix then makes them without a second debate", async () => {
  const offTheDiff = { ...TAX.charge, title: "Totals are not rounded", file: "cart.mjs", quote: CART };
  s.model.script({
    ...swarmFinding(),
    scanner: (request) =>
      filesOf(request).includes(DISCOUNT.file)
        ? scanner(DISCOUNT.charge)
        : submit({
            findings: [
              { ...SHIPPING.charge, quote: "total > 50" },
              { ...offTheDiff, severity: "minor" },
            ],
          }),
    prosecutor: provesTheFirst,
    fixer: fixer({ F001: DISCOUNT.fix, F002: SHIPPING.fix }),
  });
  const repo = s.repository({ files: SHOP });
  const { headSha } = await repo.openPull({ branch: "prices", files: { ...DISCOUNT.faulty, ...SHIPPING.faulty } });
  await ask(repo, "review");

  expect([seen.endings(), repo.head("prices"), seen.calls("fixer")]).toEqual([["partial"], headSha, []]);
  expect(repo.reviews(1)).toMatchObject([{ body: expect.stringMatching(/3 findings[\s\S]*Totals are not rounded/) }]);
  const [whole, partOfALine] = repo.reviewComments(1);
  expect(whole).toMatchObject({ path: DISCOUNT.file, line: 1, reviewId: repo.reviews(1)[0].id });
  expect(whole.body).toContain(`\`\`\`suggestion\n${DISCOUNT.charge.replacement}\n\`\`\``);
  expect(plain(whole.body)).toMatch(/\(major, proved\)[\s\S]*discounted is wrong/);
  expect([partOfALine.path, partOfALine.body.includes("suggestion")]).toEqual([SHIPPING.file, false]);

  s.model.script({ "team-lead": lead((id, { ask }) => ({ verdict: ask > 0 && id !== "F003" ? "fixed" : "open" })) });
  await ask(repo, "review --fix");

  expect([seen.endings(), seen.calls("scanner"), seen.calls("prosecutor")]).toEqual([["success"], [], []]);
  expect([rowOf(repo, "F001"), rowOf(repo, "F002")]).toEqual(["proved: fixed", "agreed: fixed"]);
  expect(repo.diff("prices", headSha).map(({ filename }) => filename)).toEqual([
    DISCOUNT.file,
    SHIPPING.file,
    DISCOUNT_TEST.files[0].path,
  ]);
  expect([repo.reviews(1).length, resolved(repo)]).toEqual([1, [DISCOUNT.file, SHIPPING.file]]);
});

test("a second review reads what changed, repeats nothing, resolves what is fixed, and respects what a person resolved", async () => {
  s.model.script({ ...swarmFinding(DISCOUNT.charge, SHIPPING.charge, TAX.charge), prosecutor: provesTheFirst });
  const repo = s.repository({ files: SHOP });
  const untouched = { "zone.mjs": "export const ZONE = 1;\n" };
  await repo.openPull({
    branch: "prices",
    files: { ...DISCOUNT.faulty, ...SHIPPING.faulty, ...TAX.faulty, ...untouched },
  });
  await ask(repo, "review");

  await repo.resolveThread(repo.reviewComments(1)[2].id);
  const moved = ({ file, faulty }) => ({ [file]: `// Prices.\n\n${faulty[file]}` });
  const FEE = "export const fee = (price) => price * -1;";
  await repo.push("prices", {
    ...moved(DISCOUNT),
    ...moved(TAX),
    [SHIPPING.file]: `${FEE}\n${SHIPPING.cured[SHIPPING.file]}`,
  });
  const wider = ({ charge }) => ({ ...charge, quote: `// Prices.\n${charge.quote}` });
  const fee = { ...SHIPPING.charge, title: "The shipping fee is negative", quote: FEE };
  s.model.script(swarmFinding(wider(DISCOUNT), wider(TAX), fee));
  await ask(repo, "review");

  expect(seen.calls("scanner").flatMap(filesOf).sort()).toEqual([DISCOUNT.file, SHIPPING.file, TAX.file]);
  expect(idsIn(seen.prompt("prosecutor"))).toEqual(["F004"]);
  expect(repo.reviewComments(1).map(({ body }) => /F\d+/.exec(body)[0])).toEqual(["F001", "F002", "F003", "F004"]);
  // The lead called both earlier findings fixed, but the first one's reproduction still fails.
  expect(resolved(repo)).toEqual([SHIPPING.file, TAX.file]);
  expect(["F001", "F002", "F003"].map((id) => rowOf(repo, id))).toEqual([
    "proved: open",
    "agreed: fixed",
    "agreed: waived",
  ]);
  expect(repo.botComments(1).filter(({ body }) => body.includes("### Swarm review"))).toHaveLength(1);
});

test("a fork's finding is proved from the pull ref and becomes a suggestion, and the models' words stay text", async () => {
  const words = `@acme/team </details> fixes #12 ![x](https://example.com/x.png) ${"and so on ".repeat(8000)}`;
  s.model.script({
    ...swarmFinding({ ...DISCOUNT.charge, title: "a|b", problem: words }),
    prosecutor: provesTheFirst,
    defender: advocate(() => real({ argument: words })),
  });
  const repo = s.repository({ files: SHOP });
  await repo.openPull({ branch: "prices", fork: true, files: DISCOUNT.faulty });
  const refs = repo.refs();
  await ask(repo, "devil's advocate");

  expect([seen.endings(), repo.refs(), rowOf(repo, "F001")]).toEqual([["partial"], refs, "proved: open"]);
  expect(repo.reviewComments(1)).toMatchObject([{ body: expect.stringContaining("```suggestion") }]);
  expect(debateOf(repo)).toMatch(/cut|left out|shortened/i);
  for (const { body } of [...repo.botComments(1), ...repo.reviewComments(1)]) {
    const outsideCode = body.replace(/(`+)[\s\S]*?\1/g, "");
    expect(outsideCode).not.toMatch(/@acme|fixes #12|(?<!\\)!\[x\]/);
    expect(outsideCode.split(/(?<!\\)<\/details>/).length).toBe(outsideCode.split("<details>").length);
  }
});
