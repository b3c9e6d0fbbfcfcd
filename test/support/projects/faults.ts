import { write } from "../model/index.ts";
import { settings } from "./paths.ts";

// A library, and faults to put in it: each with a scanner's charge and a fix.

export const suite = (...tests: string[]) =>
  `import assert from "node:assert/strict";\nimport { test } from "node:test";\n${tests.join("\n")}\n`;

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
