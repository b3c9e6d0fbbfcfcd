import parseDiff from "parse-diff";
import type { OverlayFile } from "../../testbed/testbed.ts";
import { isSnapshot, isTestFile, matcher } from "../../toolchain/files.ts";
import { countFunctions, withTripwires } from "../../toolchain/syntax/functions.ts";
import { declaredTests } from "../../toolchain/syntax/tests.ts";
import { languageOf } from "../../toolchain/syntax/tree.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { WorkTree } from "../git/work-tree.ts";

/** Test data is often broken on purpose, and may hold tests that are not meant to run. */
export const isFixture = matcher("**/{testdata,fixture,fixtures,__fixtures__,__mocks__}/**");
/** A new file there may be code only once it is filled in. */
const isTemplate = matcher("**/templates/**");
const NO_CODE = /^\s*(?:$|\/\/|\/?\*|#)/;
const isToolSettings = matcher("**/*.config.*", "**/.*rc.*", "**/{setup,conftest}.py");

/** A text file that the change adds or modifies. */
export interface ChangedFile {
  path: string;
  text: string;
  /** Undefined for a new file. */
  before: string | undefined;
  /** The added and changed lines, from 1. */
  lines: Set<number>;
}

export interface AddedTest {
  file: string;
  title: string;
  line: number;
}

/** What the head changes against an earlier commit, sorted into the kinds that the checks treat differently. */
export class Change {
  readonly since: string;
  readonly files: readonly FileDiff[];
  readonly #tree: WorkTree;
  readonly #head: string;

  private constructor(tree: WorkTree, since: string, head: string, files: readonly FileDiff[]) {
    this.#tree = tree;
    this.#head = head;
    this.since = since;
    this.files = files;
  }

  static async since(tree: WorkTree, commit: string): Promise<Change> {
    const head = tree.head();
    return new Change(tree, commit, head, await tree.history.diff(commit, head));
  }

  /** The same head against another commit. */
  from(commit: string): Promise<Change> {
    return Change.since(this.#tree, commit);
  }

  /** The changed files that people write, apart from test data. */
  written(wanted: (path: string) => boolean = () => true): Promise<ChangedFile[]> {
    const files = this.files.filter(
      ({ path, status, binary, generated }) =>
        status !== "deleted" && !binary && !generated && !isFixture(path) && !(status === "added" && isTemplate(path)),
    );
    return Promise.all(files.filter(({ path }) => wanted(path)).map((file) => this.#read(file)));
  }

  /** The product's own code, in a language that can be parsed. */
  sources(): Promise<ChangedFile[]> {
    return this.written((path) => languageOf(path) !== undefined && !isTestFile(path) && !isToolSettings(path));
  }

  /** The head's version of each changed file that is wanted, to lay over another commit. */
  overlay(wanted: (path: string) => boolean): Promise<OverlayFile[]> {
    const paths = this.files.flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path)).filter(wanted);
    return Promise.all(
      paths.map(async (path) => ({ path, content: await this.#tree.history.readFile(this.#head, path) })),
    );
  }

  /** The changed tests with their helpers, data and snapshots. */
  testFiles(): Promise<OverlayFile[]> {
    return this.overlay((path) => isTestFile(path) || isSnapshot(path));
  }

  /** The tests whose titles the changed test files did not have before. */
  async addedTests(): Promise<AddedTest[]> {
    const added: AddedTest[] = [];
    for (const { path, text, before = "" } of await this.written(isTestFile)) {
      const old = new Set((await declaredTests(path, before)).map(({ title }) => title));
      for (const { title, line } of await declaredTests(path, text))
        if (!old.has(title)) added.push({ file: path, title, line });
    }
    return added;
  }

  /** The first source file that has more functions than it had. */
  async addsFunctionTo(): Promise<string | undefined> {
    for (const { path, text, before = "" } of await this.sources()) {
      if ((await countFunctions(path, text)) > (await countFunctions(path, before))) return path;
    }
    return undefined;
  }

  /** The sources with a throw in each changed function, and the same files as they were before the change. */
  async tripwires(): Promise<{ tripped: OverlayFile[]; reverted: OverlayFile[] }> {
    const [tripped, reverted]: [OverlayFile[], OverlayFile[]] = [[], []];
    for (const { path, text, before, lines } of await this.sources()) {
      const written = text.split("\n");
      const holdsCode = (line: number): boolean => !NO_CODE.test(written[line - 1] ?? "");
      const content = await withTripwires(path, text, new Set([...lines].filter(holdsCode)));
      if (content === undefined) continue;
      tripped.push({ path, content });
      reverted.push({ path, content: before });
    }
    return { tripped, reverted };
  }

  async #read({ path, oldPath = path, patch }: FileDiff): Promise<ChangedFile> {
    const { history } = this.#tree;
    const [text, before] = await Promise.all([
      history.readText(this.#head, path),
      history.readText(this.since, oldPath),
    ]);
    const changes = parseDiff(patch).flatMap(({ chunks }) => chunks.flatMap((chunk) => chunk.changes));
    const lines = new Set(changes.flatMap((change) => (change.type === "add" ? change.ln : [])));
    return { path, text: text ?? "", before, lines };
  }
}
