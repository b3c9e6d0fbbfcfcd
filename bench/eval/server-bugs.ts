import type { Change } from "./change.ts";
import { API, add, listing, route, STORE, titles } from "./server-edits.ts";

export const SERVER_BUGS: Change[] = [
  {
    name: "pages",
    description: "List tasks in pages of 20 with `?page=`, which counts from 1. Without it, every task is listed.",
    edits: listing(
      'if (!searchParams.has("page")) return { status: 200, body: store.list() };',
      'const page = Number(searchParams.get("page"));',
      'if (!Number.isInteger(page) || page < 1) throw new HttpError(400, "The page must be 1 or more.");',
      "const start = page * 20;",
      "return { status: 200, body: store.list().slice(start, start + 20) };",
    ),
    bug: { problem: "The first 20 tasks are on no page.", at: [[API, "const start = page * 20;"]] },
    works: (call) => add(call, "a").then(async () => (await titles(call, "?page=1")) === "a"),
  },
  {
    name: "search-by-pattern",
    description: "Find tasks whose title contains the text in `?q=`, in any case.",
    edits: listing(
      'const wanted = new RegExp(searchParams.get("q") ?? "", "i");',
      "return { status: 200, body: store.list().filter((task) => wanted.test(task.title)) };",
    ),
    bug: { problem: "Punctuation in the text is read as a pattern.", at: [[API, "new RegExp("]] },
    works: (call) => add(call, "a.b", "axb").then(async () => (await titles(call, "?q=a.b")) === "a.b"),
  },
  {
    name: "filter-by-state",
    description: "List only finished tasks with `?done=true`, and only open ones with `?done=false`.",
    edits: listing(
      'const done = searchParams.get("done");',
      "if (done === null) return { status: 200, body: store.list() };",
      'if (!["true", "false"].includes(done)) throw new HttpError(400, "Done must be true or false.");',
      "return { status: 200, body: store.list().filter((task) => task.done === Boolean(done)) };",
    ),
    bug: { problem: 'The text "false" is truthy, so it lists finished tasks.', at: [[API, "Boolean(done)"]] },
    works: (call) => add(call, "a").then(async () => (await titles(call, "?done=false")) === "a"),
  },
  {
    name: "simpler-ids",
    description: "Simplify the store by dropping its counter. Nothing changes for users.",
    edits: [
      [STORE, "  #nextId = 1;\n", ""],
      [STORE, "this.#nextId++", "this.#tasks.size + 1"],
    ],
    bug: { problem: "After a deletion, a new task overwrites another.", at: [[STORE, "this.#tasks.size + 1"]] },
    async works(call) {
      await add(call, "a", "b");
      await call("DELETE", "/api/tasks/1");
      await add(call, "c");
      return (await titles(call)) === "b,c";
    },
  },
  {
    name: "import",
    description: "Add several tasks with `POST /api/import` and `{ titles }`. If one is refused, none is added.",
    edits: [
      route(
        'pathname === "/api/import" && method === "POST"',
        "const { titles } = await readJson(request);",
        'if (!Array.isArray(titles)) throw new HttpError(400, "Give a list of titles.");',
        "const added = titles.map((title) => store.add({ title: parseTitle(title), done: false }));",
        "return { status: 201, body: added };",
      ),
    ],
    bug: { problem: "The titles before a refused one stay added.", at: [[API, "const added = titles.map("]] },
    works: (call) => call("POST", "/api/import", { titles: ["a", ""] }).then(async () => (await titles(call)) === ""),
  },
  {
    name: "shorter-changes",
    description: "Shorten `parseChanges`. Nothing changes for users.",
    edits: [
      [API, "  const changes = {};\n", "  const changes = { ...body };\n"],
      [
        API,
        '  if ("done" in body) {\n    if (typeof body.done !== "boolean") throw new HttpError(400, "Done must be true or false.");\n    changes.done = body.done;\n  }\n',
        '  if ("done" in body && typeof body.done !== "boolean") throw new HttpError(400, "Done must be true or false.");\n',
      ],
    ],
    bug: { problem: "A request can overwrite a task's id, or add any field.", at: [[API, "{ ...body }"]] },
    async works(call) {
      await add(call, "a");
      return Object((await call("PATCH", "/api/tasks/1", { id: 7 })).body).id !== 7;
    },
  },
  {
    name: "export",
    description: "Give the tasks as CSV, in `{ csv }`, from `GET /api/export`.",
    edits: [
      route(
        'pathname === "/api/export" && method === "GET"',
        `const rows = store.list().map((task) => [task.id, '"' + task.title + '"', task.done].join(","));`,
        'return { status: 200, body: { csv: ["id,title,done", ...rows].join("\\r\\n") } };',
      ),
    ],
    bug: { problem: "A quotation mark in a title breaks its row.", at: [[API, "const rows ="]] },
    async works(call) {
      await add(call, 'a "b"');
      return Object((await call("GET", "/api/export")).body).csv.includes('"a ""b"""');
    },
  },
  {
    name: "no-twins",
    description: "Refuse a new task whose title is taken, in any case, with a 409. Renaming stays as it is.",
    edits: [
      [
        API,
        "    return { status: 201, body: store.add({ title: parseTitle(body.title), done: false }) };\n",
        `    const title = parseTitle(body.title);
    const taken = store.list().some((task) => task.title === title.toLowerCase());
    if (taken) throw new HttpError(409, "That task is on the list already.");
    return { status: 201, body: store.add({ title, done: false }) };
`,
      ],
    ],
    bug: { problem: "A title with a capital letter is never found to be taken.", at: [[API, "const taken ="]] },
    works: (call) => add(call, "Milk", "Milk").then(async () => (await titles(call)) === "Milk"),
  },
  {
    name: "percent-done",
    description: "Give `{ percent }`, a whole number from 0 to 100, from `GET /api/progress`.",
    edits: [
      route(
        'pathname === "/api/progress" && method === "GET"',
        "const tasks = store.list();",
        "const done = tasks.filter((task) => task.done).length;",
        "return { status: 200, body: { percent: Math.round((100 * done) / tasks.length) } };",
      ),
    ],
    bug: { problem: "With no tasks the answer is null.", at: [[API, "Math.round((100 * done) / tasks.length)"]] },
    works: async (call) => typeof Object((await call("GET", "/api/progress")).body).percent === "number",
  },
  {
    name: "copy",
    description: "`POST /api/tasks/:id` adds an open copy of that task at the end of the list.",
    edits: [
      route(
        'id && method === "POST"',
        "const original = store.list().find((task) => task.id === id);",
        'if (!original) throw new HttpError(404, "There is no such task.");',
        "return { status: 201, body: store.add({ ...original, done: false }) };",
      ),
    ],
    bug: {
      problem: "The copy keeps the original's id, and so replaces it.",
      at: [
        [API, "store.add({ ...original"],
        [STORE, "{ id: this.#nextId++, ...fields }"],
      ],
    },
    async works(call) {
      await add(call, "a");
      await call("POST", "/api/tasks/1");
      return (await titles(call)) === "a,a";
    },
  },
];
