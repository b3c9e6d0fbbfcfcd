import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { newRunRecord } from "../../src/core/run-record.ts";
import type { Store } from "../../src/store/open.ts";
import { threadBlobs } from "../../src/store/sql/blobs.ts";
import { claimRun, releaseRun, renewLease, saveCheckpoint } from "../../src/store/sql/leases.ts";
import { openLedger } from "../../src/store/sql/ledger.ts";
import { migrate } from "../../src/store/sql/migrations.ts";
import { cancelRuns } from "../../src/store/sql/runs.ts";
import { pruneRuns } from "../../src/store/sql/threads.ts";

const { signal } = new AbortController();
/** At most $1: half for its input, and half for 5,000 tokens. */
const DOLLAR_CALL = { inputUsd: 0.5, usdPerOutputToken: 0.0001, maxTokens: 5000 };

/** What the store must do, whichever database it is on. */
export function storeBehaviours(store: () => Store) {
  let count = 0;

  async function addRun({
    repositoryId = ++count,
    number = 1,
    installationId = repositoryId,
    parent = undefined,
    queued = false,
  } = {}) {
    const { threads } = store();
    const id = `run-${++count}`;
    const { id: threadId } = await threads.ensure(repositoryId, number, false);
    const place = { installationId, repositoryId, owner: "acme", repo: "shop" };
    const origin = { place, number, requester: "maintainer", cause: "command" as const, trusted: true };
    const task = { title: "Title", text: "", requester: { name: "maintainer" } };
    const git = { defaultBranch: "main", baseBranch: "main", branch: "work" };
    const record = newRunRecord({ id, pipeline: "feature", mayCommit: true, task, git });
    const run = { id, threadId, origin, record, lineage: [...(parent?.lineage ?? []), id] };
    await threads.change(threadId, async (_thread, runs) => {
      await runs.insert(run);
      if (queued) await runs.queue(run);
    });
    return run;
  }
  const claim = (run) => claimRun(store().database, run.id);
  const ledgerOf = async (run, runUsd: number, dailyUsd = 100) =>
    openLedger(store().database, await claim(run), { runUsd, dailyUsd });

  async function spendAll(ledger, usd = 1) {
    for (;;) {
      const reservation = await ledger.reserve(DOLLAR_CALL, signal).catch((fault) => ({ fault }));
      if (reservation.fault) return reservation.fault;
      await reservation.charge(Math.min(usd, reservation.usd));
    }
  }

  test("an event is stored once, whatever it holds, also after it was handled", async () => {
    const { queues } = store();
    const body = JSON.stringify({ text: "a\0b \ud800" });
    expect(await Promise.all([queues.addEvent("k", body), queues.addEvent("k", body)])).toEqual(
      expect.arrayContaining([true, false]),
    );
    const [job] = await queues.takeEvents(2);
    await job.complete();

    expect(job.body).toBe(body);
    expect([await queues.addEvent("k", body), await queues.takeEvents(1)]).toEqual([false, []]);
  });

  test("a burst of events is stored with its repeats told apart, and is taken in the order in which it came", async () => {
    const { queues } = store();
    const keys = [..."abcdebfgah"];
    const isNew = await Promise.all(keys.map((key) => queues.addEvent(key, key)));
    const jobs = await queues.takeEvents(20);
    await Promise.all(jobs.map((job) => job.complete()));

    expect(keys.filter((_key, index) => isNew[index]).join("")).toBe("abcdefgh");
    expect(jobs.map(({ body }) => body).join("")).toBe("abcdefgh");
    expect((await queues.backlog()).events).toBe(0);
  });

  test("an event that keeps failing is still there after a day of tries", async () => {
    const { database, queues } = store();
    await queues.addEvent("outage", "outage");
    let waitedSeconds = 0;
    while (waitedSeconds < 86_400) {
      const [job] = await queues.takeEvents(1);
      await job.retry();
      const waiting = "name = 'events' and state = 'retry'";
      const [{ seconds }] = await database.query(
        `select extract(epoch from start_after - now())::float as seconds from pgboss.job where ${waiting}`,
      );
      await database.query(`update pgboss.job set start_after = now() - interval '1 s' where ${waiting}`);
      waitedSeconds += seconds;
    }
    const [job] = await queues.takeEvents(1);
    await job.complete();

    expect(job.body).toBe("outage");
  });

  test("a thread's runs go one at a time, and one that is handed back keeps its place", async () => {
    const { queues } = store();
    const first = await addRun({ repositoryId: 9000, queued: true });
    const second = await addRun({ repositoryId: 9000, queued: true });
    const taken = await queues.takeRun();
    expect([taken.body, await queues.takeRun()]).toEqual([first.id, undefined]);

    await taken.retry();
    const again = await queues.takeRun();
    await taken.complete();
    expect([again.body, await queues.takeRun()]).toEqual([first.id, undefined]);

    await again.complete();
    const next = await queues.takeRun();
    await next.complete();
    expect(next.body).toBe(second.id);
  });

  test("repositories take turns, however long one's backlog is", async () => {
    const { queues } = store();
    for (const [number, repositoryId] of [9001, 9001, 9001, 9002, 9002, 9003].entries()) {
      await addRun({ repositoryId, number, queued: true });
    }
    const order = [];
    for (let job = await queues.takeRun(); job; job = await queues.takeRun()) {
      order.push((await claim({ id: job.body })).origin.place.repositoryId);
      await job.complete();
      // Some clocks tell only milliseconds apart.
      await sleep(2);
    }
    expect(order).toEqual([9001, 9002, 9003, 9001, 9002, 9001]);
  });

  test("a worker whose run was taken over can neither save nor spend", async () => {
    const { database } = store();
    const run = await addRun();
    const old = await claim(run);
    const ledger = await openLedger(database, old, { runUsd: 5, dailyUsd: 5 });
    await saveCheckpoint(database, await claim(run), { ...run.record, answer: "new\0" });

    await expect(saveCheckpoint(database, old, run.record)).rejects.toMatchObject({ kind: "handed-back" });
    await expect(ledger.reserve(DOLLAR_CALL, signal)).rejects.toMatchObject({ kind: "handed-back" });
    expect(await renewLease(database, old)).toMatchObject({ kind: "handed-back" });
    expect((await store().threads.findRun(run.id)).record.answer).toBe("new\0");
  });

  test("crashes count until there is progress, and a hand-back is not one", async () => {
    const { database } = store();
    const run = await addRun();
    const crashes = [];
    for (const commits of [[], [], [], [{ sha: "a", subject: "A", stage: "backend" }]]) {
      const claimed = await claim(run);
      crashes.push(claimed.crashes);
      await saveCheckpoint(database, claimed, { ...run.record, status: "running", commits, costUsd: crashes.length });
    }
    await releaseRun(database, await claim(run));
    expect([...crashes, (await claim(run)).crashes]).toEqual([0, 1, 2, 3, 1]);
  });

  test("cancelling flags a run that is working, and ends its queued child, but no stranger", async () => {
    const { database } = store();
    const parent = await claim(await addRun());
    const [child, stranger] = [await addRun({ parent }), await addRun()];
    await cancelRuns(database, { scope: "thread", id: parent.threadId, reason: "Enough." });

    expect(await renewLease(database, parent)).toMatchObject({ kind: "cancelled", message: "Enough." });
    expect((await store().threads.findRun(child.id)).record).toMatchObject({
      status: "cancelled",
      reason: { message: "Enough." },
    });
    expect(await renewLease(database, await claim(stranger))).toBeUndefined();
  });

  test("calls side by side never pass the run's budget, and the last is shrunk to fit", async () => {
    const ledger = await ledgerOf(await addRun(), 4.95);
    const faults = await Promise.all([1, 2, 3, 4, 5, 6].map(() => spendAll(ledger)));

    expect(faults).toEqual(Array(6).fill(expect.objectContaining({ code: "budget-reached", reach: "budget" })));
    expect(await ledger.spentUsd()).toBeGreaterThan(4.9);
    expect(await ledger.spentUsd()).toBeLessThanOrEqual(4.95 + 1e-9);
  });

  test("a call waits for money that another holds, and gets it when that one was free", async () => {
    const ledger = await ledgerOf(await addRun(), 1.5);
    const first = await ledger.reserve(DOLLAR_CALL, signal);
    await expect(ledger.reserve(DOLLAR_CALL, AbortSignal.timeout(50))).rejects.toMatchObject({ name: "TimeoutError" });
    const second = ledger.reserve(DOLLAR_CALL, signal);
    await first.charge(0);
    expect((await second).maxTokens).toBe(5000);
  });

  test("children share their ancestors' budget, and an installation's runs share its day", async () => {
    const parent = await addRun({ installationId: 8000 });
    const own = await ledgerOf(parent, 3);
    await (await own.reserve(DOLLAR_CALL, signal)).charge(1);
    const child = await ledgerOf(await addRun({ installationId: 8000, parent }), 20);
    expect((await spendAll(child)).message).toContain("The run that started this one");

    const other = await ledgerOf(await addRun({ installationId: 8000 }), 20, 4);
    expect((await spendAll(other)).code).toBe("daily-budget-reached");
    expect([await own.spentUsd(), await child.spentUsd(), await other.spentUsd()]).toEqual([1, 2, 1]);

    await store().database.query("update charges set day = day - 1 where installation_id = '8000'");
    await spendAll(other);
    expect(await other.spentUsd()).toBe(5);
  });

  test("a call that was lost in a crash is charged its reservation", async () => {
    const run = await addRun();
    const lost = await (await ledgerOf(run, 5)).reserve(DOLLAR_CALL, signal);
    const recovered = await ledgerOf(run, 5);
    await lost.charge(0);
    expect(await recovered.spentUsd()).toBe(1);
  });

  test("changes to a thread that are made together are all kept, and its pull request leads to it", async () => {
    const { threads } = store();
    const { id } = await threads.ensure(7000, 1, false);
    await Promise.all(
      [1, 2, 3, 4].map(() =>
        threads.change(id, (thread) => Object.assign(thread, { ciRounds: thread.ciRounds + 1, pullNumber: 2 })),
      ),
    );
    expect(await threads.find(7000, 2)).toMatchObject({ number: 1, ciRounds: 4 });
  });

  test("pruning deletes idle threads' runs and blobs, and keeps their cost and all that is in use", async () => {
    const { database } = store();
    const [old, unfinished] = [await addRun(), await addRun()];
    await spendAll(await ledgerOf(old, 2));
    await saveCheckpoint(database, await claim(old), { ...old.record, status: "success" });
    const [oldBlobs, usedBlobs] = [threadBlobs(database, old.threadId), threadBlobs(database, unfinished.threadId)];
    const [own, shared] = [await oldBlobs.put("own"), await oldBlobs.put(Buffer.from([0, 255]))];
    await usedBlobs.put(Buffer.from([0, 255]));
    await expect(usedBlobs.get(own)).rejects.toMatchObject({ code: "blob-missing" });
    expect(await pruneRuns(database, 90)).toBe(0);

    await database.query("update runs set updated_at = now() - interval '91 days' where id = any($1)", [
      [old.id, unfinished.id],
    ]);
    for (const table of ["blobs", "thread_blobs"])
      await database.query(`update ${table} set stored_at = now() - interval '91 days'`);
    expect(await pruneRuns(database, 90)).toBe(1);
    await database.maintain();

    expect(await database.query("select hash from blobs")).toEqual([{ hash: shared }]);
    expect(await usedBlobs.get(shared)).toEqual(Buffer.from([0, 255]));
    expect(await store().threads.costUsd(old.threadId)).toBe(2);
  });

  test("migrating again changes nothing, and a newer schema is refused", async () => {
    const { database } = store();
    await migrate(database);
    await database.query("insert into migrations values (999)");
    await expect(migrate(database)).rejects.toMatchObject({ code: "database-too-new" });
    await database.query("delete from migrations where version = 999");
  });
}
