import type { ThreadRuns, ThreadStore } from "../thread-store.ts";
import { threadBlobs } from "./blobs.ts";
import type { Database } from "./database.ts";
import type { Queues } from "./queues.ts";
import {
  cancelRuns,
  findRun,
  insertRun,
  recordTrigger,
  rewriteRun,
  runOfTrigger,
  startsInLastHour,
  threadRuns,
} from "./runs.ts";
import { changeThread, ensureThread, findThread, findThreadByBranch, getThread, otherRunsCostUsd } from "./threads.ts";

export function sqlThreadStore(database: Database, queues: Queues): ThreadStore {
  return {
    find: (repositoryId, number) => findThread(database, repositoryId, number),
    findByBranch: (repositoryId, branch) => findThreadByBranch(database, repositoryId, branch),
    ensure: (repositoryId, number, isPull) => ensureThread(database, repositoryId, number, isPull),
    get: (id) => getThread(database, id),
    runs: (id) => threadRuns(database, id),
    findRun: (runId) => findRun(database, runId),
    runOfTrigger: (id, key) => runOfTrigger(database, id, key),
    costUsd: (id, exceptRunId = "") => otherRunsCostUsd(database, id, exceptRunId),
    blobs: (id) => threadBlobs(database, id),
    cancel: (cancellation) => cancelRuns(database, cancellation),
    async change(threadId, change) {
      let hasQueued = false;
      const result = await changeThread(database, threadId, (thread, sql) => {
        const runs: ThreadRuns = {
          list: () => threadRuns(sql, threadId, "for update"),
          runOfTrigger: (key) => runOfTrigger(sql, threadId, key),
          recordTrigger: (trigger) => recordTrigger(sql, { threadId, ...trigger }),
          startsInLastHour: () => startsInLastHour(sql, threadId),
          insert: (run) => insertRun(sql, run),
          rewrite: (record) => rewriteRun(sql, record),
          async queue(run, delayMs): Promise<void> {
            await queues.addRun(sql, run, delayMs);
            hasQueued = true;
          },
        };
        return change(thread, runs);
      });
      // A worker can see the job only once the transaction has ended.
      if (hasQueued) queues.added.emit("runs");
      return result;
    },
  };
}
