import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { openStore, type Store } from "../../src/store/open.ts";
import { copyEmptyDatabase } from "../support/database-template.ts";
import { tempDir } from "../support/folders.ts";
import { storeBehaviours } from "./behaviours.ts";

const errors = [];
let base: string;
let dataDir: string;
let store: Store;

beforeAll(async () => {
  base = tempDir();
  dataDir = join(base, process.platform === "linux" ? "longer than a socket's path ".repeat(5) : "data");
  await copyEmptyDatabase(dataDir);
  store = await openStore({ dataDir, onError: (error) => errors.push(error) });
});
afterAll(async () => {
  await store?.close();
  expect(errors).toEqual([]);
});

storeBehaviours(() => store);

test("a delivery does not wait behind the workers' statements, and the event loop turns between them", async () => {
  const order = [];
  const statements = [1, 2, 3].map((number) => store.database.query("select 1").then(() => order.push(number)));
  const urgent = store.database.urgent.query("select 1").then(() => order.push("urgent"));
  setImmediate(() => order.push("loop"));
  await Promise.all([...statements, urgent]);

  expect(order.indexOf("urgent")).toBeLessThan(order.indexOf(2));
  expect(order.slice(0, order.indexOf(3))).toContain("loop");
});

async function inOwnProcess(folder: string, script: string) {
  const opening = `
    import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    let flushes = 0;
    const { fsyncSync } = fs;
    fs.fsyncSync = (fd) => { flushes++; fsyncSync(fd); };
    syncBuiltinESMExports();
    const { openStore } = await import("./src/store/open.ts");
    const store = await openStore({ dataDir: process.argv[1], onError: console.log });`;
  const args = ["--import", "./scripts/typescript.mjs", "--input-type=module", "-e", opening + script, folder];
  return promisify(execFile)(process.execPath, args).catch((failed) => failed);
}

test("a second process on the same folder is refused", async () => {
  const { stderr } = await inOwnProcess(dataDir, "await store.close();");
  expect(stderr).toContain("Another Orchestrate process is using the embedded database");
});

test("an event is flushed to disk as it is stored, and is there to take after its process is killed", async () => {
  const folder = join(base, "new");
  const killed = await inOwnProcess(
    folder,
    `flushes = 0;
     await store.queues.addEvent("key", "the event");
     fs.writeSync(1, String(flushes));
     await store.queues.takeEvents(1);
     process.kill(process.pid, "SIGKILL");`,
  );
  expect(killed.signal).toBe("SIGKILL");
  expect(Number(killed.stdout)).toBeGreaterThan(0);

  const next = await inOwnProcess(
    folder,
    `let job;
     while (!([job] = await store.queues.takeEvents(1))[0]) await new Promise((resolve) => setTimeout(resolve, 100));
     console.log(job.body);
     await store.close();`,
  );
  expect(next).toEqual({ stdout: "the event\n", stderr: "" });
});
