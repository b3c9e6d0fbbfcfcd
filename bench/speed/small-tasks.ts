// A typo and a bug on the example app, with a model that reads what it changes and gets each right the first time.

import { readFileSync } from "node:fs";
import { call, edit, shell, submit, together } from "../../test/support/model/script.ts";
import { plans, probesApi, walks } from "../../test/support/scripts/index.ts";
import { projectPath } from "../../test/support/server-process.ts";
import type { Bench, Order } from "./traced-run.ts";

const read = (path: string) => call("read", { path });
const RIGHT = { "README.md": "A small task list", "server/store.js": "return [...this.#tasks.values()];" };
const WRONG = { "README.md": "A smal task list", "server/store.js": "return [...this.#tasks.values()].slice(1);" };
const mend = (path: keyof typeof RIGHT) => edit(path, WRONG[path], RIGHT[path]);

/** The example app, with the typo or the bug in that file. */
export async function faultyApp({ scenario }: Bench, path: keyof typeof RIGHT) {
  const repo = scenario.repository({ folder: projectPath("examples/tasks") });
  const text = readFileSync(projectPath(`examples/tasks/${path}`), "utf8");
  await repo.push("main", { [path]: text.replace(RIGHT[path], WRONG[path]) });
  return repo;
}

export const TYPO: Order = {
  title: 'The README says "smal"',
  scripts: {
    planner: plans({
      title: "Correct a typo in the README",
      summary: "One word changes.",
      size: "trivial",
      criteria: ['The README says "small"'],
      backend: undefined,
      other: "Correct the word.",
    }),
    implementer: [read("README.md"), mend("README.md"), submit({ summary: "Corrected." })],
  },
};

const REPRODUCTION = `import assert from "node:assert/strict";
import { test } from "node:test";
import { TaskStore } from "../server/store.js";

test("lists the first task too", () => {
  assert.equal(new TaskStore([{ title: "First", done: false }]).list().length, 1, "the first task is listed");
});
`;

export const BUG: Order = {
  title: "The first task is missing from the list",
  scripts: {
    planner: [
      together(read("server/api.js"), read("server/store.js")),
      plans({
        title: "List the first task",
        summary: "`list` drops the oldest task.",
        kind: "bug",
        criteria: ["`GET /api/tasks` has the oldest task"],
        backend: "Mend `list` in server/store.js.",
      }),
    ],
    test: ({ prompt }) =>
      prompt.includes("<diff>")
        ? [shell("npm test"), submit({ summary: "The reproduction covers it." })]
        : [
            read("server/store.js"),
            submit({
              summary: "A store with one task lists none.",
              reproduction: {
                files: [{ path: "test/store.test.js", content: REPRODUCTION }],
                command: "node --test test/store.test.js",
                failure: "the first task is listed",
              },
            }),
          ],
    backend: [read("server/store.js"), mend("server/store.js"), submit({ summary: "Every task is listed." })],
    qa: walks([[probesApi("/api/tasks", '"id":1,')]], ["passed", "not-checked"]),
    "team-lead": submit({
      scopes: [{ lens: "correctness", focus: "What is listed.", files: ["server/store.js", "test/store.test.js"] }],
    }),
    scanner: [read("server/store.js"), submit({ findings: [] })],
  },
};
