import type { Tree } from "../../sandbox/sandbox.ts";
import type { Run } from "../run.ts";
import { isSnapshot } from "./weakening.ts";

const SETTINGS = /^(?:(?:[A-Z_][A-Z\d_]*=\S*|timeout \d+\w?) )+/;
const TEST_SCRIPT =
  /^(?:npm|pnpm|yarn|bun|make)(?: (?:run|run-script|-s|--silent))* (?:t|test|coverage)(?::\S+)?(?: |$)/;
const LAUNCHER = /^(?:npx|bunx|pnpm(?: exec)?|yarn|(?:uv|poetry) run|bundle exec|python3? -m) /;
const RUNNER =
  /^(?:\S*\/)?(?:jest|vitest|mocha|c8|nyc|pytest|unittest|coverage|tox|rspec|phpunit|node (?:\S+ )*--test|cypress run|(?:playwright|go|cargo|dotnet|deno|mvnw?|gradlew?) test)(?: |$)/;
/** They go with a test run, and write nothing of their own. */
const ONLOOKER = /^(?:cd|true|(?:cat|echo|grep|head|ls|tail)(?!.*>))(?: |$)/;

/** What a test run writes there is for later runs to compare with. */
const isKept = (path: string): boolean =>
  isSnapshot(path) || /(?:^|\/)(?:testdata|_*fixtures_*|cassettes)\//.test(path);

function partsOf(command: string): string[] {
  return command
    .split(/&&|[|;\n]/)
    .map((part) => part.trim().replace(/\s+/g, " ").replace(SETTINGS, ""))
    .filter(Boolean);
}

/** Whether a command runs tests and does nothing else. Any doubt means no, since its files might be the work. */
export function onlyRunsTests(command: string, testCommands: readonly string[]): boolean {
  if (testCommands.includes(command.trim())) return true;
  // One step of a longer test command, such as a build, is not a test run by itself.
  const known = testCommands.flatMap((own) => partsOf(own).slice(-1));
  const runsTests = (part: string): boolean =>
    known.some((own) => `${part} `.startsWith(`${own} `)) ||
    TEST_SCRIPT.test(part) ||
    RUNNER.test(part.replace(LAUNCHER, ""));
  const parts = partsOf(command);
  return parts.some(runsTests) && parts.every((part) => runsTests(part) || ONLOOKER.test(part));
}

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
