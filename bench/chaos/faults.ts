import { createHash } from "node:crypto";
import type { Failure } from "../../test/support/github/server.ts";
import { cutStream, endEarly, httpError, streamError } from "../../test/support/model/index.ts";

const FAULT_SHARE = 0.1;
const MODEL_FAULTS = [
  ...[500, 529, 429].map((status) => httpError(status)),
  ...[cutStream(), endEarly(), streamError(), streamError({ reaches: "nothing" }), streamError({ reaches: "start" })],
];
const GITHUB_FAULTS: Failure[] = [{ status: 502 }, { kind: "cut" }, { kind: "rate-limit" }];

/** Breaks a tenth of the calls to the model and to GitHub. The seed fixes the choices, not the processes' timing. */
export function createFaults(seed: string) {
  let drawn = 0;
  const random = () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  function choose<T>(share: number, choices: readonly T[]): T | undefined {
    faults.onCall();
    if (!faults.isOn || random() >= share) return undefined;
    faults.count += 1;
    return choices[Math.floor(random() * choices.length)];
  }
  const faults = {
    random,
    count: 0,
    isOn: true,
    /** Called just before each call to the model, and before and after each call to GitHub. */
    onCall() {},
    model: () => choose(FAULT_SHARE, MODEL_FAULTS),
    // Half of GitHub's faults come after the request has taken effect. A rate limit never does.
    github: (_request: unknown, when: string) =>
      choose(FAULT_SHARE / 2, GITHUB_FAULTS.slice(0, when === "before" ? 3 : 2)),
  };
  return faults;
}
