export const DATABASE_KINDS = ["postgres", "mysql", "mongodb", "redis"] as const;
export type DatabaseKind = (typeof DATABASE_KINDS)[number];

/** A folder of the repository, as detection reads it. */
export interface Folder {
  /** From the repository's root. */
  path: string;
  /** Every file in it or below it, by its path from here. */
  files: readonly string[];
  has(name: string): boolean;
  read(name: string): Promise<string | undefined>;
  open(name: string): Folder;
}

/** The project's folder, then each folder above it up to the repository's root. */
export type Folders = readonly [Folder, ...Folder[]];

/** The tools that a project needs, by name, each with the versions that will do as a semver range. */
export type ToolRanges = Record<string, string>;

/** What a toolchain found out about a project. Its commands run in the project's folder. */
export interface Detected {
  install: string[];
  check: string[];
  test: string[];
  dev: string[];
  /** The project's own scripts that `install` runs. They read its sources, so kept packages need them run again. */
  installHooks?: string[];
  /** Builds, after the install, what the project's other commands import. */
  build?: string[];
  /** Prepares an empty database, or whatever else both the app and its tests need. */
  setup?: string[];
  /** Fills the database with sample data for the app. */
  seed?: string[];
  tools?: ToolRanges;
  /** Folders for the PATH, such as `.venv/bin`. */
  paths?: string[];
  /** Databases that the project's code or framework settings ask for. */
  needs?: DatabaseKind[];
  /** True if the server renders the pages itself, so that a `package.json` beside it only builds assets. */
  rendersPages?: boolean;
  /** The package manager behind the commands, with the version that the repository implies: `pnpm@9`. */
  packageManager?: string;
  /** Files that kept detection from working, such as a `package.json` that is not JSON. */
  warnings?: { file: string; message: string }[];
}

/** A program that can be supplied to the sandbox. A repository chooses only its version. */
export interface Tool {
  name: string;
  title: string;
  /** Other names for it in `.tool-versions`, `mise.toml` and container images. */
  aliases?: string[];
  /** Files that hold nothing but its version. */
  versionFiles?: string[];
  /** Shell text that prints its version, and fails if it is missing or incomplete. */
  probe: string;
  /** Its package on conda-forge, then any that it needs beside it. Empty if conda-forge has none. */
  packages: string[];
  /** Release series to supply, the preferred one first. Any other is supplied when a repository asks for it. */
  series: string[];
  /** With no version stated, a team's own install gets the tool only if it matches this. The host's may be meant. */
  usedBy?: RegExp;
  /** Variables for every command of a project that uses it. */
  env?: Record<string, string>;
  /**
   * A command that runs on the host and prints the operator's registry, or the tool's default, with one address on each
   * line. A line of the form `NAME=address` also sets that variable in the sandbox.
   */
  askRegistry?: string[];
}

/** Globs that match a file or a folder at any depth. */
export interface FileKinds {
  /** Files that decide what an install fetches. */
  manifests: string[];
  /** Files that mark a folder as a project. */
  projects: string[];
  /** Folders and files in which an install puts packages. */
  packages: string[];
  tests: string[];
  /** Settings of the tests, the linter or the type checker. */
  checkSettings: string[];
  /** Files that hold the settings of the tests among much else. */
  mixedSettings: string[];
}

/** Patterns for one line of source code, or for one shell command. */
export interface Patterns {
  /** A line that skips a test. */
  skip: RegExp[];
  /** A line that makes the runner leave the other tests out. */
  only: RegExp[];
  /** A line that starts a test. */
  testCase: RegExp[];
  assertion: RegExp[];
  /** A comment or attribute that silences the linter or the type checker. */
  silencer: RegExp[];
  /** A line of settings that decides which tests run. */
  testSelection: RegExp[];
  /** The name of a test runner, linter or type checker inside a script. */
  checker: RegExp[];
  /** A command that runs tests, without its arguments. */
  testRunner: RegExp[];
  /** The words before a command that run it from the project's packages, such as `npx`. */
  launcher: RegExp[];
  /** A whole command that only fetches packages, and runs the project's own install hooks. */
  plainInstall: RegExp[];
}

/** Everything that Orchestrate knows about one language. `table.ts` lists them. */
export interface Toolchain {
  files: Partial<FileKinds>;
  patterns: Partial<Patterns>;
  /** `.gitignore` patterns for what its tools write into the tree. Such files are never committed. */
  ignored: string[];
  tools?: Tool[];
  /**
   * Finds the commands of the project in the first folder, or undefined if it is not in this language. `stated` has the
   * commands that the repository's CI and dev container run.
   */
  detect?(folders: Folders, stated: readonly string[]): Promise<Detected | undefined>;
}
