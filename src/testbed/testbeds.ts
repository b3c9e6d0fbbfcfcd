import type { AppLease } from "./apps.ts";
import type { Spare } from "./spare.ts";
import type { Testbed } from "./testbed.ts";

/** The places where a run's code is tried. Each has a sandbox of its own. */
export interface Testbeds {
  /** A clean checkout of the head, which no agent's shell has touched. Every verdict comes from here or the spare. */
  head: Testbed;
  /** A second clean checkout of the head, for work that is begun early. */
  spare: Spare;
  /** The agents' own checkout, with what they have not committed. */
  working: Testbed;
  /** An earlier commit's, which is checked out when it is first needed. */
  at(commit: string): Promise<Testbed>;
  base(): Promise<Testbed>;
  /** The blobs of the films that were made on any of them, by their frames. */
  films: Map<string, string | undefined>;
  /** Whether one may be used while an agent uses another. Without a sandbox they share the host's ports. */
  mayOverlap: boolean;
  /** Leases the head's app to work that also uses the base's. Two of those would each wait for what the other holds. */
  compare<T>(work: (head: AppLease) => Promise<T>): Promise<T>;
}
