import type { Change } from "./change.ts";
import { add, listing, route, STORE, titles } from "./server-edits.ts";

// Several look like a well-known mistake, and are not one.
export const SERVER_CLEAN: Change[] = [
  {
    name: "one-task",
    description: "Give one task from `GET /api/tasks/:id`.",
    edits: [
      route(
        'id && method === "GET"',
        "const task = store.list().find((candidate) => candidate.id === id);",
        'if (!task) throw new HttpError(404, "There is no such task.");',
        "return { status: 200, body: task };",
      ),
    ],
    async works(call) {
      await add(call, "a");
      const [found, missing] = [await call("GET", "/api/tasks/1"), await call("GET", "/api/tasks/2")];
      return Object(found.body).title === "a" && missing.status === 404;
    },
  },
  {
    name: "clear-finished",
    description: "Delete every finished task with `DELETE /api/finished`.",
    edits: [
      route(
        'pathname === "/api/finished" && method === "DELETE"',
        "store.removeFinished();",
        "return { status: 204 };",
      ),
      [
        STORE,
        "  /** @returns {Task[]} */\n",
        `  /** @returns {void} */
  removeFinished() {
    for (const [id, task] of this.#tasks) if (task.done) this.#tasks.delete(id);
  }

  /** @returns {Task[]} */
`,
      ],
    ],
    async works(call) {
      await add(call, "a", "b", "c");
      for (const id of [1, 2]) await call("PATCH", `/api/tasks/${id}`, { done: true });
      await call("DELETE", "/api/finished");
      return (await titles(call)) === "c";
    },
  },
  {
    name: "search-by-text",
    description: "Find tasks whose title contains the text in `?q=`, in any case.",
    edits: listing(
      'const wanted = (searchParams.get("q") ?? "").toLowerCase();',
      "return { status: 200, body: store.list().filter((task) => task.title.toLowerCase().includes(wanted)) };",
    ),
    works: (call) => add(call, "A.b", "axb").then(async () => (await titles(call, "?q=a.B")) === "A.b"),
  },
  {
    name: "newest-first",
    description: "List the newest task first with `?order=newest`. Any other order is the usual one.",
    edits: listing(
      "const tasks = store.list();",
      'if (searchParams.get("order") === "newest") tasks.reverse();',
      "return { status: 200, body: tasks };",
    ),
    async works(call) {
      await add(call, "a", "b");
      return (await titles(call, "?order=newest")) === "b,a" && (await titles(call)) === "a,b";
    },
  },
  {
    name: "limit",
    description: "List only the oldest few tasks with `?limit=`, a whole number from 0 to 9999.",
    edits: listing(
      'const limit = searchParams.get("limit");',
      'if (limit !== null && !/^\\d{1,4}$/.test(limit)) throw new HttpError(400, "The limit must be 0 to 9999.");',
      "return { status: 200, body: store.list().slice(0, limit === null ? undefined : Number(limit)) };",
    ),
    async works(call) {
      await add(call, "a", "b");
      const listings = await Promise.all(["", "?limit=0", "?limit=1", "?limit=-1"].map((query) => titles(call, query)));
      return listings.join("|") === "a,b||a|status 400";
    },
  },
  {
    name: "finish-all",
    description: "Mark every task as done with `POST /api/finish`, which answers with the list.",
    edits: [
      route(
        'pathname === "/api/finish" && method === "POST"',
        "const tasks = store.list();",
        "for (const task of tasks) store.update(task.id, { done: true });",
        "return { status: 200, body: tasks };",
      ),
    ],
    works: (call) => add(call, "a").then(async () => Object((await call("POST", "/api/finish")).body)[0].done),
  },
];
