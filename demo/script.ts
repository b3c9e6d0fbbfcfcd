import { asks, call, edit, idsIn, type Script, shell, submit, together, write } from "../test/support/model/index.ts";
import { buildDialog, fixDialog, OPEN_DIALOG } from "./clear-done.ts";

// The model's part in the demo. Its first attempt has three real faults: a toolbar and a dialog that are too wide for a
// phone, and a search that treats what is typed as a regular expression. Finding them, proving them and checking the
// fixes is the product's.

export const issue = {
  title: "Search and filter the task list",
  body: "Long lists are hard to scan. I'd like to search tasks by title, to show only the open or the done ones, and to clear the done ones.",
};

const read = (path: string) => call("read", { path });

const planner = [
  together(read("server/api.js"), read("server/store.js"), read("src/app.tsx"), read("src/styles.css")),
  submit({
    outcome: "plan",
    title: "Add search and a status filter to the task list",
    summary:
      "Adds a toolbar above the list, with a search box and All, Open and Done buttons. The server filters, through " +
      "`q` and `status` on `GET /api/tasks`. The progress bar keeps counting all tasks. Clear done asks before it deletes.",
    criteria: [
      "Searching for `RELEASE` shows only “Draft the release notes”.",
      "Choosing Done shows the two finished tasks, and the progress still reads “2 of 5 done”.",
      "`GET /api/tasks?status=later` is refused with a message that names the valid values.",
      "Clear done asks “Clear the finished tasks?”, and confirming leaves the three open tasks.",
    ],
    backend:
      "In server/api.js, let GET /api/tasks take `q` (part of the title, any case) and `status` (all, open, done).",
    frontend:
      "Add src/task-filter.tsx above the list, and load the matching tasks in src/app.tsx. Below it, add a button Clear done with a dialog.",
    routes: ["/"],
    views: [{ name: "asking before it clears", route: "/", steps: [OPEN_DIALOG] }],
  }),
];

const PATTERN = '  const pattern = new RegExp(query.get("q")?.trim() ?? "", "i");';
const MATCH = "pattern.test(task.title)";

const backend = [
  together(
    edit("server/api.js", "const { pathname } = new URL", "const { pathname, searchParams } = new URL"),
    edit("server/api.js", "body: store.list() };", "body: filterTasks(store.list(), searchParams) };"),
    edit(
      "server/api.js",
      '  throw new HttpError(404, "There is no such route.");\n}\n',
      `  throw new HttpError(404, "There is no such route.");
}

/**
 * @param {import("./store.js").Task[]} tasks
 * @param {URLSearchParams} query
 * @returns {import("./store.js").Task[]}
 */
function filterTasks(tasks, query) {
  const status = query.get("status") ?? "all";
  if (!["all", "open", "done"].includes(status)) throw new HttpError(400, "Status must be all, open or done.");
${PATTERN}
  return tasks.filter((task) => ${MATCH} && (status === "all" || task.done === (status === "done")));
}
`,
    ),
  ),
  submit({
    summary: "`GET /api/tasks` takes `q` and `status` (all, open or done). Any other status gives a 400.",
    commit_subject: "Filter tasks by title and status in the API",
  }),
];

const FILTER_COMPONENT = `import type { ReactElement } from "react";
import type { Filter } from "./api.ts";

const STATUSES = { all: "All", open: "Open", done: "Done" };

interface Props {
  filter: Filter;
  onChange(filter: Filter): void;
}

export function TaskFilter({ filter, onChange }: Props): ReactElement {
  return (
    <search className="toolbar">
      <input
        type="search"
        aria-label="Search tasks"
        placeholder="Search"
        value={filter.q}
        onChange={(event) => onChange({ ...filter, q: event.target.value })}
      />
      <div className="segments">
        {Object.entries(STATUSES).map(([status, label]) => (
          <button
            key={status}
            type="button"
            aria-pressed={filter.status === status}
            onClick={() => onChange({ ...filter, status })}
          >
            {label}
          </button>
        ))}
      </div>
    </search>
  );
}
`;

const FIXED_WIDTH = "  flex: none;\n  width: 20rem;\n";

const TOOLBAR_STYLES = `.toolbar {
  display: flex;
  justify-content: space-between;
  gap: 0.5rem;
}
.toolbar input {
${FIXED_WIDTH}  padding: 0.5rem 0.75rem;
  border: 1px solid var(--field-border);
  border-radius: var(--radius);
  background: var(--surface);
  color: inherit;
}
.toolbar input::placeholder {
  color: var(--muted);
}

.segments {
  display: flex;
  flex: none;
  padding: 3px;
  border: 1px solid var(--border);
  border-radius: var(--radius);
  background: var(--surface);
}
.segments button {
  padding: 0.35rem 0.7rem;
  border: 0;
  border-radius: 9px;
  background: none;
  color: var(--muted);
}
.segments button[aria-pressed="true"] {
  background: var(--accent);
  color: var(--on-accent);
}

`;

const buildFrontend = [
  together(
    write("src/task-filter.tsx", FILTER_COMPONENT),
    edit("src/styles.css", ".tasks {\n", `${TOOLBAR_STYLES}.tasks {\n`),
    edit(
      "src/api.ts",
      'export function listTasks(): Promise<Task[]> {\n  return request("GET", "/api/tasks");',
      "export type Filter = { q: string; status: string };\n\n" +
        "export function listTasks(filter?: Filter): Promise<Task[]> {\n" +
        `  return request("GET", \`/api/tasks?\${new URLSearchParams(filter)}\`);`,
    ),
    edit("src/app.tsx", "deleteTask, listTasks,", "deleteTask, type Filter, listTasks,"),
    edit("src/app.tsx", "import { TaskList }", 'import { TaskFilter } from "./task-filter.tsx";\nimport { TaskList }'),
    edit(
      "src/app.tsx",
      "  }, []);\n",
      `  }, []);

  const [filter, setFilter] = useState<Filter>({ q: "", status: "all" });
  const [matches, setMatches] = useState<Task[]>();
  useEffect(() => {
    if (!tasks) return;
    let current = true;
    listTasks(filter).then(
      (found) => current && setMatches(found),
      (cause: Error) => current && setError(cause.message),
    );
    return () => {
      current = false;
    };
  }, [filter, tasks]);
  const noMatch = tasks?.length !== 0 && matches?.length === 0;
`,
    ),
    edit(
      "src/app.tsx",
      "      {error && (",
      "      <TaskFilter filter={filter} onChange={setFilter} />\n      {error && (",
    ),
    edit(
      "src/app.tsx",
      "      {tasks && (\n        <TaskList\n          tasks={tasks}",
      '      {noMatch && <p className="notice">No task matches.</p>}\n' +
        "      {tasks && !noMatch && (\n        <TaskList\n          tasks={matches ?? tasks}",
    ),
  ),
  together(...buildDialog),
  submit({
    summary:
      "A toolbar above the list searches and filters it, and says so when no task matches. Clear done asks first.",
    commit_subject: "Add a search box, a status filter and Clear done",
  }),
];

/** The ids of the findings in a prompt. Code assigns them, so the script has to read them. */
const idOf = (prompt: string, words: string) =>
  new RegExp(`<finding id="(F\\d+)"[^\\n]*\\n[^\\n]*${words}`).exec(prompt)?.[1];

const isAboutDialog = (prompt: string, id: string) => id === idOf(prompt, "asking before it clears");

const frontend: Script = ({ prompt }) => {
  const results = idsIn(prompt).map((id) => ({
    id,
    outcome: "fixed",
    note: `The ${isAboutDialog(prompt, id) ? "dialog" : "search box"} now shrinks with the page.`,
  }));
  if (results.length === 0) return buildFrontend;
  return [
    together(edit("src/styles.css", FIXED_WIDTH, "  flex: 1;\n  min-width: 0;\n"), fixDialog),
    submit({ results }),
  ];
};

const uiReview = asks(
  ({ prompt }) =>
    submit({
      summary:
        "It fits in on a desktop, but on a phone the status buttons and the dialog's buttons are off the screen.",
      rulings: idsIn(prompt).map((id) => ({
        id,
        verdict: "open",
        reason: "The search box has a fixed width of 20rem.",
        fix: "In `.toolbar input`, replace the fixed width with `flex: 1` and `min-width: 0`.",
        file: "src/styles.css",
        line: 158,
        ...(isAboutDialog(prompt, id) && {
          reason: "The dialog cannot shrink below 26rem.",
          fix: "In `.confirm`, use `width` in place of `min-width`.",
          line: 206,
        }),
      })),
    }),
  submit({ summary: "The toolbar and the dialog now fit at every width, and match the form in light and dark." }),
);

const NEW_TESTS = `test("searches titles in any case, and filters by status", async (t) => {
  const call = await startApi(t, [
    { title: "Buy milk", done: true },
    { title: "Buy bread", done: false },
    { title: "Call home", done: false },
  ]);
  const titles = async (query) => (await call("GET", \`/api/tasks?\${query}\`)).body.map((task) => task.title);
  assert.deepEqual(await titles("q=BUY"), ["Buy milk", "Buy bread"]);
  assert.deepEqual(await titles("status=done"), ["Buy milk"]);
  assert.deepEqual(await titles("q=buy&status=open"), ["Buy bread"]);
});

test("refuses an unknown status", async (t) => {
  const call = await startApi(t);
  assert.deepEqual(await call("GET", "/api/tasks?status=later"), {
    status: 400,
    body: { error: "Status must be all, open or done." },
  });
});

`;

const writeTests = [
  together(
    edit("test/api.test.js", 'test("refuses a missing', `${NEW_TESTS}test("refuses a missing`),
    shell("npm test"),
  ),
  submit({
    summary: "The API's side of the search and the filter has tests. The page is left to QA.",
    commit_subject: "Test the search and the status filter",
  }),
];

const test: Script = ({ prompt }) =>
  prompt.includes("Write the tests for this change")
    ? writeTests
    : submit({ summary: "The lines that no test runs are the page's, which this suite cannot load." });

const criterion = (number: number) => call("criterion", { number });
const open = (intercept?: object) => call("browser_open", { path: "/", intercept });
const search = (text: string) => call("browser_type", { target: 'role=searchbox[name="Search tasks"]', text });
const expectThat = (that: string, target: string, value?: string) => call("browser_expect", { that, target, value });

const qa = [
  together(
    criterion(1),
    open(),
    search("RELEASE"),
    expectThat("count", "role=listitem", "1"),
    expectThat("visible", "text=Draft the release notes"),
  ),
  together(
    criterion(2),
    open(),
    call("browser_click", { target: 'role=button[name="Done"]' }),
    expectThat("count", "role=listitem", "2"),
    expectThat("text", "role=status", "2 of 5 done"),
  ),
  together(
    criterion(3),
    call("probe", {
      command:
        "node -e \"fetch(process.env.APP_URL + '/api/tasks?status=later').then(async (r) => console.log(r.status, await r.text()))\"",
      output_includes: '400 {"error":"Status must be all, open or done."}',
    }),
  ),
  together(
    criterion(4),
    open(),
    call("browser_click", { target: OPEN_DIALOG.target }),
    expectThat("in-viewport", "text=Clear the finished tasks?"),
    call("browser_click", { target: 'role=button[name="Clear"]' }),
    expectThat("count", "role=listitem", "3"),
  ),
  together(
    criterion(5),
    open({ match: "/api/tasks", mode: "hang" }),
    expectThat("visible", "text=Loading"),
    open({ match: "/api/tasks", mode: "fail" }),
    expectThat("visible", "role=alert"),
    open(),
    search("zebra"),
    expectThat("visible", "text=No task matches."),
  ),
  submit({
    summary: "Search and the filter work as planned, and the page explains itself when it has nothing to show.",
    criteria: [
      { number: 1, status: "passed", note: "One task is left." },
      { number: 2, status: "passed", note: "Two tasks are left, and the progress is unchanged." },
      { number: 3, status: "passed", note: "400, with the three valid values." },
      { number: 4, status: "passed", note: "It asks first, and three tasks are left." },
      { number: 5, status: "passed", note: "Loading, an unreachable server and no match each get a message." },
    ],
  }),
];

const REGEX = "regular expression";
const RACE = "slow response";

const scanner: Script = ({ prompt }) => {
  const regex = {
    title: `Search text is run as a ${REGEX}`,
    severity: "major",
    file: "server/api.js",
    line: 60,
    quote: PATTERN,
    problem: "Searching for `(v2` or `c++` throws in `new RegExp`, so the API answers 500. `.` matches every task.",
    fix: "Compare lower-cased text with `includes`.",
  };
  const race = {
    title: `A ${RACE} can overwrite a newer search`,
    severity: "major",
    file: "src/app.tsx",
    line: 20,
    quote: "listTasks(filter).then(",
    problem: "Each keystroke sends a request. If an earlier one answers last, the list shows stale matches.",
    fix: "Ignore responses to earlier requests.",
  };
  return submit({ findings: prompt.includes("Your lens: data and concurrency") ? [race] : [regex] });
};

const REPRODUCTION = `import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { createApi } from "../server/api.js";
import { TaskStore } from "../server/store.js";

test("takes punctuation in a search as plain text", async (t) => {
  const store = new TaskStore([{ title: "Ship the app (v2)", done: false }]);
  const server = createServer(createApi(store)).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const response = await fetch(\`http://127.0.0.1:\${server.address().port}/api/tasks?q=(v2\`);
  assert.equal(response.status, 200, "a search with a bracket is answered");
  assert.equal((await response.json()).length, 1);
});
`;

const GUARD = { file: "src/app.tsx", line: 21, quote: "(found) => current && setMatches(found)," };

const prosecutor = asks(
  ({ prompt }) =>
    submit({
      positions: [
        {
          id: idOf(prompt, REGEX),
          position: "real",
          argument:
            "`q` goes from the search box to `new RegExp` unescaped. The test searches for `(v2` and gets a 500.",
          reproduction: {
            files: [{ path: "test/search.test.js", content: REPRODUCTION }],
            command: "node --test test/search.test.js",
            failure: "a search with a bracket is answered",
          },
        },
        {
          id: idOf(prompt, RACE),
          position: "real",
          argument: "Requests are not cancelled, so they can end in any order.",
        },
      ],
    }),
  ({ prompt }) =>
    submit({
      positions: [
        { id: idOf(prompt, RACE), position: "not-real", argument: "The flag does drop stale answers. Withdrawn." },
      ],
    }),
);

const defender = asks(
  ({ prompt }) =>
    submit({
      positions: [
        { id: idOf(prompt, REGEX), position: "real", argument: "Nothing escapes or catches it on the way." },
        {
          id: idOf(prompt, RACE),
          position: "not-real",
          argument: "The effect's clean-up clears `current`, so an earlier request's answer is ignored.",
          citation: GUARD,
        },
      ],
    }),
  ({ prompt }) =>
    submit({
      positions: [
        { id: idOf(prompt, REGEX), position: "real", argument: "The test calls the real API, and fails with the 500." },
      ],
    }),
);

const scopes = [
  { lens: "correctness", focus: "How `q` and `status` are matched.", files: ["server/api.js", "test/api.test.js"] },
  { lens: "security", focus: "What the search text reaches.", files: ["server/api.js", "src/api.ts"] },
  {
    lens: "data and concurrency",
    focus: "Requests that overlap while someone types.",
    files: ["src/app.tsx", "src/task-filter.tsx", "src/clear-done.tsx", "src/styles.css"],
  },
];

const lead: Script = ({ prompt, firstPrompt }) => {
  if (firstPrompt.includes("Assign scopes")) return submit({ scopes });
  return asks(
    submit({
      summary: "One real bug, proved by a test. The other charge was dropped.",
      rulings: [
        { id: idOf(prompt, REGEX), reason: "The reproduction shows a 500 for ordinary input." },
        { id: idOf(prompt, RACE), reason: "The clean-up already guards against it, and the prosecutor withdrew." },
      ],
    }),
    submit({
      summary: "The one real bug is fixed, and its reproduction stays as a regression test.",
      rulings: [{ id: idOf(prompt, REGEX), verdict: "fixed", reason: "The search compares plain text now." }],
    }),
  );
};

const fixer: Script = ({ prompt }) => [
  together(
    edit("server/api.js", PATTERN, '  const text = (query.get("q") ?? "").trim().toLowerCase();'),
    edit("server/api.js", MATCH, "task.title.toLowerCase().includes(text)"),
  ),
  submit({
    results: idsIn(prompt).map((id) => ({ id, outcome: "fixed", note: "Titles are compared as plain text." })),
  }),
];

export const scripts: Record<string, Script> = {
  planner,
  backend,
  frontend,
  "ui-review": uiReview,
  test,
  qa,
  "team-lead": lead,
  scanner,
  prosecutor,
  defender,
  fixer,
};
