import { edit, type Script, submit, write } from "../model/index.ts";
import { testFile } from "../projects/shop.ts";
import { builds } from "./building.ts";
import { probesApi, reviews, walks } from "./reviewing.ts";

// The scripts of a run that gives the web shop a delivery charge.

/** A plan with backend work only, unless `extra` says otherwise. */
export const plans = (extra = {}) =>
  submit({
    outcome: "plan",
    title: "Charge for delivery below 50",
    summary: "Delivery costs 5, and nothing from a total of 50.",
    criteria: ["Delivery is free at a total of 50"],
    backend: "Add delivery.js and its route.",
    ...extra,
  });

export const ON_THE_PAGE = { frontend: "Tell people about free delivery.", routes: ["/"] };

export const FREE = "total >= 50";
export const writeDelivery = (free = FREE) =>
  write("delivery.js", `exports.delivery = (total) => (${free} ? 0 : 5);\n`);
export const addRoute = (path: string, handler: string) =>
  edit("server.js", "const routes = {\n", `const routes = {\n  "${path}": ${handler},\n`);
export const addToPage = (html: string) => edit("page.html", "    </main>", `      ${html}\n    </main>`);

/** `free` is the condition for free delivery, in which a test can put a fault. */
export const buildsDelivery = (free = FREE) =>
  builds(
    "Add the delivery charge",
    writeDelivery(free),
    addRoute("/api/delivery", '(query) => json({ cost: require("./delivery.js").delivery(+query.get("total")) })'),
  );

export const NOTICE = '<p id="notice" class="notice">Delivery is free from 50.</p>';
/** Overflows on a phone. */
export const WIDE_NOTICE = NOTICE.replace('class="notice"', 'class="notice wide"');
export const buildsNotice = (html = NOTICE) => builds("Show the delivery notice", addToPage(html));

export const testsDelivery = (total = 60) =>
  builds(
    "Test the delivery charge",
    write("test/delivery.test.js", testFile("delivery.js", "delivery", `assert.equal(delivery(${total}), 0)`)),
  );

export const FREE_AT_50 = probesApi("/api/delivery?total=50", '{"cost":0}');

/** One scanner gets every file. */
export const assignsScopes = submit({
  scopes: [{ lens: "correctness", focus: "The charge.", files: ["delivery.js"] }],
});

/** Every agent of a run that goes well. Spread it, and replace those that a test is about. */
export const goesWell = (): Record<string, Script> => ({
  planner: plans(),
  backend: buildsDelivery(),
  frontend: buildsNotice(),
  "ui-review": reviews(),
  test: testsDelivery(),
  // The second criterion is the one that code adds, about the empty, error and loading states.
  qa: walks([[FREE_AT_50]], ["passed", "not-checked"]),
  debug: submit({ root_cause: "The condition is wrong.", fix: "Correct it.", file: "delivery.js", line: 1 }),
  "team-lead": assignsScopes,
  scanner: submit({ findings: [] }),
});
