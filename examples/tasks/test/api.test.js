import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { createApi } from "../server/api.js";
import { TaskStore } from "../server/store.js";

/** Serves the API with these tasks until the test ends, and gives a function that calls it. */
async function startApi(t, tasks = []) {
  const server = createServer(createApi(new TaskStore(tasks))).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  return async (method, path, body) => {
    const url = `http://127.0.0.1:${server.address().port}${path}`;
    const response = await fetch(url, { method, body: JSON.stringify(body) });
    return { status: response.status, body: await response.json().catch(() => undefined) };
  };
}

test("adds a task at the end of the list", async (t) => {
  const call = await startApi(t, [{ title: "First", done: true }]);
  const added = await call("POST", "/api/tasks", { title: "  Second " });
  assert.equal(added.status, 201);
  assert.equal(added.body.done, false);
  const { body } = await call("GET", "/api/tasks");
  assert.deepEqual(
    body.map((task) => task.title),
    ["First", "Second"],
  );
});

test("refuses a missing, blank or overlong title", async (t) => {
  const call = await startApi(t);
  for (const body of [{}, { title: " " }, { title: "x".repeat(121) }, null]) {
    assert.equal((await call("POST", "/api/tasks", body)).status, 400);
  }
  assert.deepEqual((await call("GET", "/api/tasks")).body, []);
});

test("changes only the fields that are sent", async (t) => {
  const call = await startApi(t, [{ title: "First", done: false }]);
  const { body } = await call("PATCH", "/api/tasks/1", { done: true });
  assert.equal(body.done, true);
  assert.equal(body.title, "First");
  assert.equal((await call("PATCH", "/api/tasks/1", { done: "yes" })).status, 400);
});

test("deletes a task, after which it is not found", async (t) => {
  const call = await startApi(t, [{ title: "First", done: false }]);
  assert.equal((await call("DELETE", "/api/tasks/1")).status, 204);
  assert.equal((await call("DELETE", "/api/tasks/1")).status, 404);
  assert.equal((await call("PATCH", "/api/tasks/1", { done: true })).status, 404);
});
