import { HttpError, readJson, sendJson } from "./http.js";

const MAX_TITLE_LENGTH = 120;

/**
 * @param {import("./store.js").TaskStore} store
 * @returns {import("node:http").RequestListener}
 */
export function createApi(store) {
  return async (request, response) => {
    try {
      const { status, body } = await route(store, request);
      sendJson(response, status, body);
    } catch (error) {
      if (error instanceof HttpError) return sendJson(response, error.status, { error: error.message });
      console.error(error);
      sendJson(response, 500, { error: "Something went wrong." });
    }
  };
}

/**
 * @param {import("./store.js").TaskStore} store
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<{ status: number, body?: unknown }>}
 */
async function route(store, request) {
  const { method } = request;
  const { pathname } = new URL(request.url ?? "/", "http://localhost");
  const id = Number(/^\/api\/tasks\/(\d+)$/.exec(pathname)?.[1]);

  if (pathname === "/api/tasks" && method === "GET") {
    return { status: 200, body: store.list() };
  }
  if (pathname === "/api/tasks" && method === "POST") {
    const body = await readJson(request);
    return { status: 201, body: store.add({ title: parseTitle(body.title), done: false }) };
  }
  if (id && method === "PATCH") {
    const task = store.update(id, parseChanges(await readJson(request)));
    if (!task) throw new HttpError(404, "There is no such task.");
    return { status: 200, body: task };
  }
  if (id && method === "DELETE") {
    if (!store.remove(id)) throw new HttpError(404, "There is no such task.");
    return { status: 204 };
  }
  throw new HttpError(404, "There is no such route.");
}

/**
 * @param {Record<string, unknown>} body
 * @returns {Partial<import("./store.js").TaskFields>}
 */
function parseChanges(body) {
  /** @type {Partial<import("./store.js").TaskFields>} */
  const changes = {};
  if ("title" in body) changes.title = parseTitle(body.title);
  if ("done" in body) {
    if (typeof body.done !== "boolean") throw new HttpError(400, "Done must be true or false.");
    changes.done = body.done;
  }
  return changes;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function parseTitle(value) {
  const title = typeof value === "string" ? value.trim() : "";
  if (!title) throw new HttpError(400, "Give the task a title.");
  if (title.length > MAX_TITLE_LENGTH) throw new HttpError(400, `Keep the title to ${MAX_TITLE_LENGTH} characters.`);
  return title;
}
