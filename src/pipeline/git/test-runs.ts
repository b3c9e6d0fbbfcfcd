import type { Tree } from "../../sandbox/sandbox.ts";
import { isSnapshot } from "../../toolchain/files.ts";
import { onlyRunsTests } from "../../toolchain/test-commands.ts";
import type { Run } from "../context.ts";

/** What a test run writes there is for later runs to compare with. */
const isKept = (path: string): boolean =>
  isSnapshot(path) || /(?:^|\/)(?:testdata|_*fixtures_*|cassettes)\//.test(path);

/** The real tree, in which the reports and caches of a writer's test runs are kept out of its commit. */
export function writersTree({ workspace, testbed }: Run): Tree {
  const { tree } = workspace;
  return {
    root: tree.root,
    start: tree.start.bind(tree),
    pipe: tree.pipe.bind(tree),
    stat: tree.stat.bind(tree),
    readFile: tree.readFile.bind(tree),
    writeFile: tree.writeFile.bind(tree),
    async run(command, options) {
      const isTestRun = typeof command === "string" && onlyRunsTests(command, (await testbed.commands()).test);
      return isTestRun ? workspace.asTestRun(() => tree.run(command, options), isKept) : tree.run(command, options);
    },
  };
}
