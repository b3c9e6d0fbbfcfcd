import type { ChildProcess } from "node:child_process";
import type { Sandbox, TreeSource } from "./sandbox.ts";

export interface Job {
  argv: readonly string[];
  source: TreeSource;
  /** Relative to the tree's root. */
  cwd: string;
  env: Record<string, string>;
  /** Standard input and output are left to the caller. */
  piped: boolean;
}

/** A command on its way. `child` leads a process group, and killing that group ends the command. */
export interface Launch {
  child: ChildProcess;
  /** False when the enclosure failed before the command's first instruction. */
  entered: Promise<boolean>;
  /** The limit that it is over, in words. */
  excess(): Promise<string | undefined>;
  /** Resolves when its last process has let go of its ports and files. */
  gone(): Promise<void>;
}

export interface ScratchFolder {
  /** For a `Job`'s source. */
  dir: string;
  /** The same folder, as this process reaches it. */
  hostDir: string;
  release(): Promise<void>;
}

/** What differs between the modes `bubblewrap` and `none`. */
export interface Enclosure extends Pick<Sandbox, "browserWrapper" | "listeningPorts" | "blockedHosts"> {
  readonly shell: string;
  rootOf(dir: string): string;
  /** Makes sure that the shared folders can take their places in the tree at `hostDir`. */
  placeShared(hostDir: string, shared: Record<string, string>): Promise<void>;
  launch(job: Job): Launch;
  /** Builds a scratch tree of `dir` in `folder`, which is empty. */
  scratch(dir: string, folder: string): Promise<ScratchFolder>;
}

/** Registers a step that undoes what was just set up. The steps run last to first, also when opening fails. */
export type OnClose = (step: () => Promise<void>) => void;
