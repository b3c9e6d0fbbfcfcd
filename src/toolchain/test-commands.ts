const SETTINGS = /^(?:(?:[A-Z_][A-Z\d_]*=\S*|timeout \d+\w?) )+/;
const TEST_SCRIPT =
  /^(?:npm|pnpm|yarn|bun|make)(?: (?:run|run-script|-s|--silent))* (?:t|test|coverage)(?::\S+)?(?: |$)/;
const LAUNCHER = /^(?:npx|bunx|pnpm(?: exec)?|yarn|(?:uv|poetry) run|bundle exec|python3? -m) /;
const RUNNER =
  /^(?:\S*\/)?(?:jest|vitest|mocha|c8|nyc|pytest|unittest|coverage|tox|rspec|phpunit|node (?:\S+ )*--test|cypress run|(?:playwright|go|cargo|dotnet|deno|mvnw?|gradlew?) test)(?: |$)/;
/** They go with a test run, and write nothing of their own. */
const ONLOOKER = /^(?:cd|true|(?:cat|echo|grep|head|ls|tail)(?!.*>))(?: |$)/;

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
