/** A folder of the repository, as detection reads it. */
export interface Folder {
  /** From the repository's root. */
  path: string;
  read(name: string): Promise<string | undefined>;
  has(name: string): Promise<boolean>;
}

/** The app's folder, then each folder above it up to the repository's root. */
export type Folders = readonly [Folder, ...Folder[]];

/** The commands that a toolchain found for a project. They run in the project's folder. */
export interface Detected {
  install: string[];
  check: string[];
  test: string[];
  dev: string[];
  /** The Node versions that the repository asks for. */
  nodeRange?: string;
  /** The package manager behind the commands, with the version that the repository implies: `pnpm@9`. */
  packageManager?: string;
  /** Files that kept detection from working, such as a `package.json` that is not JSON. */
  warnings?: { file: string; message: string }[];
}

/** Globs that match a file or a folder at any depth. */
export interface FileKinds {
  /** Files that decide what an install fetches. */
  manifests: string[];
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
}

/** Everything that Orchestrate knows about one language. `table.ts` lists them. */
export interface Toolchain {
  files: Partial<FileKinds>;
  patterns: Partial<Patterns>;
  /** `.gitignore` patterns for what its tools write into the tree. Such files are never committed. */
  ignored: string[];
  /** Finds the commands of the project in the first folder. Undefined if it is not in this language. */
  detect?(folders: Folders): Promise<Detected | undefined>;
}
