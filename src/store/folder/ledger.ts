import { EventEmitter, once } from "node:events";
import { readFile } from "node:fs/promises";
import pLimit from "p-limit";
import { z } from "zod";
import { type CallBound, fitCall, type Ledger, type Reservation } from "../../core/budget.ts";
import { Fault, unlessAbsent } from "../../core/fault.ts";
import { parseJson } from "../../core/json.ts";
import { replaceFile } from "./file.ts";

const accountSchema = z.object({ chargedUsd: z.number().nonnegative(), reservedUsd: z.number().nonnegative() });

interface LedgerOptions {
  /** What the run had spent when it came from another machine. */
  spentElsewhereUsd?: number;
  resumeCommand?: string;
}

/**
 * A run's account, for the one process that holds the run. A reservation is on disk before its call starts, so a call
 * that a crash interrupts is charged in full.
 */
export async function openFolderLedger(
  path: string,
  budgetUsd: number,
  { spentElsewhereUsd = 0, resumeCommand = "Run `orchestrate resume --budget <usd>`" }: LedgerOptions = {},
): Promise<Ledger> {
  let chargedUsd = Math.max(await chargedSoFar(path), spentElsewhereUsd);
  const underWay = new Set<Reservation>();
  const releases = new EventEmitter().setMaxListeners(0);
  const oneAtATime = pLimit(1);
  const reservedUsd = (): number => [...underWay].reduce((sum, { usd }) => sum + usd, 0);
  const store = (): Promise<void> =>
    oneAtATime(() => replaceFile(path, JSON.stringify({ chargedUsd, reservedUsd: reservedUsd() })));

  function release(reservation: Reservation, chargeUsd: number): void {
    if (!underWay.delete(reservation)) return;
    chargedUsd += chargeUsd;
    releases.emit("released");
  }

  async function grant(maxTokens: number, usd: number): Promise<Reservation> {
    const charge = (chargeUsd: number): Promise<void> => {
      release(reservation, chargeUsd);
      return store();
    };
    const reservation = { maxTokens, usd, charge };
    underWay.add(reservation);
    await store().catch((error: unknown) => {
      release(reservation, 0);
      throw error;
    });
    return reservation;
  }

  return {
    async reserve(bound: CallBound, signal: AbortSignal): Promise<Reservation> {
      for (;;) {
        signal.throwIfAborted();
        const fit = fitCall(bound, [{ leftUsd: budgetUsd - chargedUsd, reservedUsd: reservedUsd() }]);
        if (fit.kind === "grant") return grant(fit.maxTokens, fit.usd);
        if (fit.kind === "stop") throw budgetReached(budgetUsd, resumeCommand);
        await once(releases, "released", { signal }).catch(() => signal.throwIfAborted());
      }
    },
    spentUsd: async () => chargedUsd,
  };
}

export async function chargedSoFar(path: string): Promise<number> {
  const bytes = await readFile(path).catch(unlessAbsent);
  if (!bytes) return 0;
  const { data } = accountSchema.safeParse(parseJson(bytes));
  if (data) return data.chargedUsd + data.reservedUsd;
  const remedy = "Start a new run, or delete that file to count this run's spending from zero.";
  throw new Fault("ledger-damaged", `The run's account in ${path} is damaged.`, remedy, { reach: "run" });
}

function budgetReached(budgetUsd: number, resumeCommand: string): Fault {
  const message = `The run's budget of $${budgetUsd.toFixed(2)} does not cover another model call.`;
  const remedy = `${resumeCommand} with a higher total.`;
  return new Fault("budget-reached", message, remedy, { reach: "budget" });
}
