import { spareTurns } from "../../../core/spare-turns.ts";

export type InTurn = <Result>(work: () => Promise<Result>, place?: "first" | "last") => Promise<Result>;

/**
 * Shares one connection whose statements run on this thread. Left to itself it would work through all that is waiting
 * before anything else could happen.
 */
export function takeTurns(): InTurn {
  const lines = { first: [] as (() => void)[], last: [] as (() => void)[] };
  let isTaken = false;

  async function passOn(): Promise<void> {
    await spareTurns();
    const next = lines.first.shift() ?? lines.last.shift();
    if (next) next();
    else isTaken = false;
  }

  return async (work, place = "last") => {
    if (isTaken) await new Promise<void>((resolve) => lines[place].push(resolve));
    isTaken = true;
    try {
      return await work();
    } finally {
      void passOn();
    }
  };
}
