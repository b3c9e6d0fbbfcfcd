import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "@jest/globals";
import { openFolderLedger } from "../../src/store/folder/ledger.ts";
import { FolderRuns, folderBlobs, newRunId } from "../../src/store/folder/runs.ts";
import { tempDir } from "../support/folders.ts";
import { record } from "../support/records.ts";

let dir: string;
beforeEach(() => {
  dir = tempDir();
});

test("a blob is stored once, and a damaged one is refused until it is put again", async () => {
  const blobs = folderBlobs(dir);
  const [hash, same] = await Promise.all([blobs.put("é"), blobs.put(Buffer.from("é"))]);
  expect([same, readdirSync(dir)]).toEqual([hash, [hash]]);
  writeFileSync(join(dir, hash), "torn");
  await expect(blobs.get(hash)).rejects.toMatchObject({ code: "blob-missing" });
  await expect(blobs.get("..")).rejects.toMatchObject({ code: "blob-missing" });
  await blobs.put("é");
  expect(String(await blobs.get(hash))).toBe("é");
});

describe("the ledger", () => {
  const dollar = { inputUsd: 0.5, usdPerOutputToken: 0.5 / 16_384, maxTokens: 16_384 };
  const { signal } = new AbortController();
  const open = (budgetUsd: number) => openFolderLedger(join(dir, "ledger.json"), budgetUsd);

  test("charges in full a call that a crash interrupted, once", async () => {
    const ledger = await open(5);
    await (await ledger.reserve(dollar, signal)).charge(0.25);
    await ledger.reserve(dollar, signal);
    expect(await ledger.spentUsd()).toBe(0.25);
    const recovered = await open(5);
    await (await recovered.reserve(dollar, signal)).charge(0);
    expect(await (await open(5)).spentUsd()).toBe(1.25);
  });

  test("makes a call wait for money that another holds, shrinks it, and stops at the cap", async () => {
    const ledger = await open(1.5);
    const first = await ledger.reserve(dollar, signal);
    const second = ledger.reserve(dollar, signal);
    await first.charge(0.75);
    await first.charge(0.75);
    expect(await second).toMatchObject({ maxTokens: 8192, usd: 0.75 });
    await (await second).charge(0.5);
    await expect(ledger.reserve(dollar, signal)).rejects.toMatchObject({ code: "budget-reached", reach: "budget" });
    expect(await (await open(3)).reserve(dollar, signal)).toMatchObject({ usd: 1 });
  });

  test("a waiting call ends with the reason of a stop", async () => {
    const ledger = await open(1);
    await ledger.reserve(dollar, signal);
    const controller = new AbortController();
    const waiting = ledger.reserve(dollar, controller.signal);
    controller.abort("stopped");
    await expect(waiting).rejects.toBe("stopped");
  });

  test("a damaged account is not taken for an empty one", async () => {
    writeFileSync(join(dir, "ledger.json"), "{");
    await expect(open(1)).rejects.toMatchObject({ code: "ledger-damaged" });
  });
});

describe("a repository's runs", () => {
  test("the newest save of the newest run is loaded, and other repositories have their own", async () => {
    const runs = new FolderRuns(dir, "/projects/shop");
    const [older, newer, unsaved] = [999, 1000, 1001].map((ms) => newRunId(new Date(ms)));
    for (const id of [newer, older, unsaved]) {
      const folder = await runs.take(id);
      if (id !== unsaved) await Promise.all([1, 2, 3].map((costUsd) => folder.save(record({ id, costUsd }))));
      await folder.release();
    }
    expect(await runs.latest()).toEqual(record({ id: newer, costUsd: 3 }));
    expect(await new FolderRuns(dir, "/elsewhere/shop").latest()).toBeUndefined();
  });

  test("a run has one holder at a time, and a damaged record is named as such", async () => {
    const runs = new FolderRuns(dir, "/projects/shop");
    const folder = await runs.take("one");
    await expect(runs.take("one")).rejects.toMatchObject({ code: "run-in-progress" });
    await folder.release();
    await (await runs.take("one")).release();
    writeFileSync(join(folder.path, "record.json"), "{");
    await expect(runs.latest()).rejects.toMatchObject({ code: "record-damaged" });
  });
});
