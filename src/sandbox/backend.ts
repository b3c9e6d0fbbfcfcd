import type { Child } from "./process/spawner.ts";
import type { Sandbox, TreeSource } from "./sandbox.ts";

export interface Job {
  argv: readonly string[];
  source: TreeSource;
  /** Relative to the tree's root. */
  cwd: string;
  env: Record<string, string>;
  /** Standard input and output are left to the caller. */
  piped: boolean;
  keepInputOpen?: boolean;
  readOnly?: boolean;
}

/** A started command. `child` leads a process group, and killing that group ends the command. */
export interface Launch {
  child: Child;
  /** False when the backend failed before the command's first instruction. */
  entered: Promise<boolean>;
  /** Describes the limit that the command has exceeded, if any. */
  exceededLimit(): Promise<string | undefined>;
  /** Resolves when the command's last process has released its ports and files. */
  waitForExit(): Promise<void>;
}

export interface ScratchFolder {
  /** The folder to use as a `Job`'s source. */
  dir: string;
  /** The same folder, as this process reaches it. */
  hostDir: string;
  release(): Promise<void>;
}

/** What differs between the modes `bubblewrap` and `none`. */
export interface Backend
  extends Pick<Sandbox, "configure" | "browserWrapper" | "listeningPorts" | "blockedHosts" | "unreachableHosts"> {
  readonly shell: string;
  rootOf(dir: string): string;
  /** How shared folders appear in a tree. */
  readonly sharesBy: "mount" | "link";
  launch(job: Job): Launch | Promise<Launch>;
  /** Builds a scratch tree of `dir` in `folder`, which is empty. */
  scratch(dir: string, folder: string): Promise<ScratchFolder>;
}

/** Registers a step that undoes what was just set up. The steps run last to first, also when opening fails. */
export type OnClose = (step: () => Promise<void>) => void;
