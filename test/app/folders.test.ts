import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { type Folders, openFolders } from "../../src/app/worker/folders.ts";
import { tempDir } from "../support/folders.ts";

const MB = 1024 * 1024;
const ROOMY = { keepCacheDays: 14, cacheBytes: 100 * MB };

let dataDir: string;
let own: Folders;
let neighbour: Folders;

beforeEach(async () => {
  dataDir = tempDir();
  [own, neighbour] = [await openFolders(dataDir), await openFolders(dataDir)];
});
afterEach(async () => {
  await Promise.all([own.close(), neighbour.close()]);
});

const listed = (folder: string) => readdirSync(join(dataDir, folder)).sort();

/** Gives a repository a cache of 1 MB, by a run of the neighbour's that began that many days ago. */
async function cache(repositoryId: number, days: number, { running = false } = {}) {
  const run = { id: "run", lease: 1, origin: { place: { repositoryId } } };
  const { cacheDir } = await neighbour.prepare(run);
  writeFileSync(join(cacheDir, "package"), randomBytes(MB), { flush: true });
  const usedAt = new Date(Date.now() - days * 86_400_000);
  utimesSync(cacheDir, usedAt, usedAt);
  if (!running) rmSync(neighbour.ofAttempt(run), { recursive: true });
}

test("a cache goes when it has been unused for too long, unless a run is still working with it", async () => {
  await Promise.all([cache(1, 15), cache(2, 13), cache(11, 15, { running: true })]);
  await own.sweep(ROOMY);
  expect(listed("caches")).toEqual(["11", "2"]);
});

test("over the size limit, the least recently used caches that no run has go, until the rest fit", async () => {
  await Promise.all([cache(1, 2), cache(2, 4), cache(3, 1), cache(4, 3), cache(5, 5, { running: true })]);
  await own.sweep({ ...ROOMY, cacheBytes: 3.5 * MB });
  expect(listed("caches")).toEqual(["1", "3", "5"]);
});

test("what a dead worker left goes, with the cache that it was removing, and a living worker's folder stays", async () => {
  await cache(1, 0, { running: true });
  const living = listed("work");
  mkdirSync(join(dataDir, "work/dead/2-run-1"), { recursive: true });
  mkdirSync(join(dataDir, "caches/removing-half/clone.git"), { recursive: true });
  await own.sweep(ROOMY);
  expect([listed("work"), listed("caches")]).toEqual([living, ["1"]]);
});
