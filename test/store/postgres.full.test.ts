import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { openStore, type Store } from "../../src/store/open.ts";
import { threadBlobs } from "../../src/store/sql/blobs.ts";
import { startPostgres } from "../support/postgres.ts";
import { storeBehaviours } from "./behaviours.ts";

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let stores: Store[] = [];
const open = () => openStore({ dataDir: "unused", databaseUrl: postgres.url, onError: () => {} });

beforeAll(async () => {
  postgres = await startPostgres();
  // Processes that start together on a new database all migrate it.
  stores = await Promise.all([open(), open()]);
});
afterAll(async () => {
  await Promise.all(stores.map((store) => store.close()));
  await postgres?.close();
});

storeBehaviours(() => stores[0]);

test("a write and a delivery wait out a restart of the database, and a start without one says what to check", async () => {
  await postgres.stop();
  const putting = threadBlobs(stores[0].database, "thread").put("kept");
  const adding = stores[0].queues.addEvent("during the restart", "{}");
  await expect(open()).rejects.toMatchObject({ code: "database-unreachable" });
  await postgres.start();

  expect(String(await threadBlobs(stores[1].database, "thread").get(await putting))).toBe("kept");
  expect([await adding, await stores[1].queues.hasEvent("during the restart")]).toEqual([true, true]);
});
