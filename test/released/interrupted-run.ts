import { asks, call, idsIn, submit, together, write } from "../support/model/index.ts";

// The stored runs built `delivery.js` with `total > 50`. QA's probe failed at 50, and they were stopped in that fix round.

export const delivery = (free: string) => `exports.delivery = (total) => (${free} ? 0 : 5);\n`;

export const probesDelivery = (criterion: number, total: number, cost: number) => [
  call("criterion", { number: criterion }),
  call("probe", {
    command: `node -p "'cost ' + require('./delivery.js').delivery(${total})"`,
    output_includes: `cost ${cost}`,
  }),
];

export const reports = (...statuses: string[]) =>
  submit({
    summary: "The criteria were probed.",
    criteria: statuses.map((status, index) => ({
      number: index + 1,
      status,
      note: `It ${status}.`,
      fix_agent: "backend",
    })),
  });

export const fixesWith =
  (...steps) =>
  ({ prompt }) => [
    together(...steps),
    submit({ results: idsIn(prompt).map((id) => ({ id, outcome: "fixed", note: "Fixed." })) }),
  ];

const backend = fixesWith(write("delivery.js", delivery("total >= 50")));
// QA has no script for a first ask, so the run only succeeds if it goes on with the saved conversation.
const qa = asks([], reports("passed", "passed"));
const lead = submit({ scopes: [{ lens: "correctness", focus: "The charge.", files: ["delivery.js"] }] });
const scanner = submit({ findings: [] });

/** The rest of such a run. Its frozen profiles may differ from today's, so each is also known by its opening words. */
export const FINISHES = {
  backend,
  "You build the server side of a planned change": backend,
  qa,
  "You check a change by using it": qa,
  "team-lead": lead,
  "You lead the review of a change": lead,
  scanner,
  "You look for faults in a change": scanner,
};

/** Settings under which the run would fail, if it read them again instead of its frozen ones. */
export const LATER_SETTINGS = { ".github/orchestrate.yml": "commands:\n  test: exit 1\n" };
