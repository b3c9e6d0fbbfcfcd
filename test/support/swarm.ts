import type { StandInRepository } from "./github/repository.ts";
import { type AgentRequest, idsIn, type Reply, type Script, submit, write } from "./model/index.ts";

export const suite = (...tests: string[]) =>
  `import assert from "node:assert/strict";\nimport { test } from "node:test";\n${tests.join("\n")}\n`;

export const settings = (text: string) => ({ ".github/orchestrate.yml": `${text}\n` });

export const CART = "export const total = (prices) => prices.reduce((sum, price) => sum + price, 0);\n";

/** A repository with two passing tests, and nothing to install. */
export const SHOP = {
  ...settings("commands:\n  test: node --test"),
  "cart.mjs": CART,
  "test/cart.test.mjs": suite(
    'import { total } from "../cart.mjs";',
    'test("adds prices", () => {\n  assert.equal(total([1, 2]), 3);\n});',
    'test("an empty cart is free", () => {\n  assert.equal(total([]), 0);\n});',
  ),
};

function fault(file: string, title: string, problem: string, quote: string, cure: string) {
  const charge = { title, severity: "major", file, line: 1, quote, problem, fix: "Mend it.", replacement: cure };
  return {
    file,
    charge,
    faulty: { [file]: `${quote}\n` },
    cured: { [file]: `${cure}\n` },
    fix: write(file, `${cure}\n`),
  };
}

export const DISCOUNT = fault(
  "discount.mjs",
  "The percentage is subtracted as an amount",
  "Ten percent off 200 gives 190.",
  "export const discounted = (price, percent) => price - percent;",
  "export const discounted = (price, percent) => price - (price * percent) / 100;",
);
export const SHIPPING = fault(
  "shipping.mjs",
  "Exactly fifty does not ship free",
  "An order of 50 pays for shipping.",
  "export const shipsFree = (total) => total > 50;",
  "export const shipsFree = (total) => total >= 50;",
);
export const TAX = fault(
  "tax.mjs",
  "Tax is rounded down",
  "A price of 9 is taxed 1, where 2 is due.",
  "export const tax = (price) => Math.floor(price * 0.2);",
  "export const tax = (price) => Math.round(price * 0.2);",
);

export function reproductionOf(file: string, name: string, expression: string, path = `test/${name}.test.mjs`) {
  const failure = `${name} is wrong`;
  const content = suite(
    `import { ${name} } from "../${file}";`,
    `test("${name}", () => assert.ok(${expression}, "${failure}"));`,
  );
  return { files: [{ path, content }], command: `node --test ${path}`, failure };
}

export const DISCOUNT_TEST = reproductionOf("discount.mjs", "discounted", "discounted(200, 10) === 180");

export const filesOf = ({ prompt }: AgentRequest) => /^Your files: (.*)$/m.exec(prompt)[1].split(", ");

export const real = (extra = {}) => ({ position: "real", argument: "The charge holds.", ...extra });
export const notReal = ({ file, line, quote }, extra = {}) => ({
  position: "not-real",
  argument: "The task asks for this.",
  citation: { file, line, quote },
  ...extra,
});

/** Takes a position on each finding that it is shown. */
export const advocate =
  (positionOn: (id: string, request: AgentRequest) => object = () => real()): Script =>
  (request) =>
    submit({ positions: idsIn(request.prompt).map((id) => ({ id, ...positionOn(id, request) })) });

/** Gives each file a scanner of its own, and rules on what it is shown. */
export const lead =
  (rulingOn: (id: string, request: AgentRequest) => object = () => ({ verdict: "fixed" })): Script =>
  (request) => {
    const { prompt } = request;
    if (!prompt.includes("Assign scopes")) {
      const rulings = idsIn(prompt).map((id) => ({ id, reason: `Ruling on ${id}.`, ...rulingOn(id, request) }));
      return submit({ summary: "Ruled.", rulings });
    }
    const files = [...prompt.matchAll(/^(\S+) \(\+\d+ -\d+\)$/gm)].map(([, path]) => path).slice(0, 3);
    return submit({ scopes: files.map((path) => ({ lens: "correctness", focus: "The sums", files: [path] })) });
  };

export const scanner =
  (...charges): Script =>
  (request) =>
    submit({ findings: charges.filter(({ file }) => filesOf(request).includes(file)) });

/** A swarm in which both sides agree with every charge. */
export const swarmFinding = (...charges): Record<string, Script> => ({
  "team-lead": lead(),
  scanner: scanner(...charges),
  prosecutor: advocate(),
  defender: advocate(),
});

export const results = (prompt: string, outcome = "fixed", note = "Mended.", extra = {}) =>
  submit({ results: idsIn(prompt).map((id) => ({ id, outcome, note })), ...extra });

/** Makes the change that is listed for the finding, and says that it is fixed. */
export const fixer =
  (changes: Record<string, Reply>): Script =>
  ({ prompt }) => [changes[idsIn(prompt)[0]], results(prompt)];

/** Without the backslashes that keep text from being read as Markdown. */
export const plain = (body = "") => body.replace(/\\(?=[^\w\s])/g, "");

export const debateOf = (repo: StandInRepository, number = repo.pull().number) =>
  plain(repo.botComments(number).findLast(({ body }) => body.includes("### Swarm review"))?.body);

export const statusOf = (repo: StandInRepository, number = 1) =>
  plain(repo.botComments(number).findLast(({ body }) => !body.includes("### Swarm review"))?.body);

/** A finding's verdict and outcome in the table that opens the debate. */
export function rowOf(repo: StandInRepository, id: string): string {
  const cells = new RegExp(`^\\| ${id} \\|.*`, "m").exec(debateOf(repo))?.[0].split(" | ");
  return cells
    ?.slice(3)
    .join(": ")
    .replace(/ in \[.*| \|$/, "");
}
