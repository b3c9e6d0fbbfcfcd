import type { Sql } from "./database.ts";
import { type RunRow, runOfRow, type StoredRun } from "./runs.ts";

/** Newest first. One that is damaged, or was saved by a later release, is left out and does not hide the others. */
export async function readableRuns(sql: Sql, count: number): Promise<StoredRun[]> {
  const rows = await sql.query<RunRow>("select * from runs order by position desc limit $1", [count]);
  return rows.flatMap((row) => {
    try {
      return [runOfRow(row)];
    } catch {
      return [];
    }
  });
}

/** Pruned runs are included. Rounded, since a sum of floats in another order could make the total seem to fall. */
export async function totalSpend(sql: Sql): Promise<{ allUsd: number; todayUsd: number }> {
  const [row] = await sql.query<{ all_usd: number; today_usd: number }>(
    `select coalesce(sum(usd), 0) + (select coalesce(sum(pruned_cost_usd), 0) from threads) as all_usd,
            coalesce(sum(usd) filter (where day = (now() at time zone 'utc')::date), 0) as today_usd
     from charges where settled`,
  );
  const rounded = (usd = 0): number => Number(usd.toFixed(6));
  return { allUsd: rounded(row?.all_usd), todayUsd: rounded(row?.today_usd) };
}
