import type { ScratchTree } from "../../sandbox/sandbox.ts";
import type { Database } from "../../toolchain/databases.ts";

/** Where an app was found. */
export interface Address {
  url: string;
  /** False for an API, and for an error page. */
  servesPages: boolean;
  /** Every port that the dev commands had opened. */
  ports: number[];
}

/** How to get the app under test running. */
export interface AppRecipe {
  /** Relative to the repository's root. */
  directory: string;
  /** Started first, empty. */
  databases?: Database[];
  /** Long-running processes that set-up needs, such as a database server. */
  services: string[];
  /** Run in order before the app starts: migrate, seed. */
  setup: string[];
  /** Run after `setup`. The app may work without them, so a failure is only a warning. */
  seed?: string[];
  /** Started together. */
  dev: string[];
  /** A folder to serve as it is, when there is no `dev` command. */
  staticDir?: string;
  /** For each path, the port that answers it. The app is then reached through a proxy. */
  proxy?: Record<string, string>;
  /** If unset, the address is read from the output or the listening ports. */
  url?: string;
  /** The address from an earlier start. If the app answers there again, there is no wait for further ports. */
  lastAddress?: Address;
  env: Record<string, string>;
  startTimeoutMs: number;
  commandTimeoutMs: number;
  warn?(note: string): void;
  /** Called as each command begins. */
  announce?(step: "service" | "setup" | "dev", command: string): void;
}

export interface RunningApp {
  /** As seen inside the sandbox, base path included, ending in a slash. */
  readonly url: string;
  readonly address: Address;
  /** The throwaway tree that it runs in. */
  readonly tree: ScratchTree;
  log(): string;
  stop(): Promise<void>;
}
