// One task of twelve tool turns on the example app, in Orchestrate's words and in the peer's.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, edit, type Reply, say, shell, submit, write } from "../../test/support/model/script.ts";

const COUNT = "  count() {\n    return this.#tasks.size;\n  }\n\n";
const LIST = "  /** @returns {Task[]} */\n";
const NOT_FOUND = '  throw new HttpError(404, "There is no such route.");';
const ROUTE = '  if (pathname === "/api/count") return { status: 200, body: store.count() };\n';
const NOTE = "# Counting\n\n`GET /api/count` gives the number of tasks.\n";

interface Dialect {
  glob(pattern: string): Reply;
  search(pattern: string): Reply;
  read(path: string): Reply;
  edit(path: string, old: string, replacement: string): Reply;
  write(path: string, content: string): Reply;
  shell(command: string): Reply;
  finish(summary: string): Reply;
}

const OURS: Dialect = {
  glob: (pattern) => call("glob", { pattern }),
  search: (pattern) => call("search", { pattern }),
  read: (path) => call("read", { path }),
  edit,
  write,
  shell,
  finish: (summary) => submit({ summary }),
};

const peerIn = (folder: string): Dialect => ({
  glob: (pattern) => call("Glob", { pattern }),
  search: (pattern) => call("Grep", { pattern, output_mode: "content" }),
  read: (path) => call("Read", { file_path: join(folder, path) }),
  edit: (path, old_string, new_string) => call("Edit", { file_path: join(folder, path), old_string, new_string }),
  write: (path, content) => call("Write", { file_path: join(folder, path), content }),
  shell: (command) => call("Bash", { command }),
  finish: say,
});

export function turnsOf(dialect: "ours" | "peer", folder: string): Reply[] {
  const to = dialect === "ours" ? OURS : peerIn(folder);
  return [
    to.glob("server/*.js"),
    to.read("README.md"),
    to.search("TaskStore"),
    to.read("server/store.js"),
    to.read("server/api.js"),
    to.edit("server/store.js", LIST, COUNT + LIST),
    to.edit("server/api.js", NOT_FOUND, ROUTE + NOT_FOUND),
    to.shell("ls test"),
    to.read("test/api.test.js"),
    to.write("counting.md", NOTE),
    to.search("count\\("),
    to.shell("wc -l server/api.js server/store.js"),
    to.finish("The API counts the tasks."),
  ];
}

export function isDone(folder: string): boolean {
  const wanted = { "server/store.js": COUNT, "server/api.js": ROUTE, "counting.md": NOTE };
  return Object.entries(wanted).every(([path, text]) => readFileSync(join(folder, path), "utf8").includes(text));
}
