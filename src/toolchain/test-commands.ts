import { anyLanguage } from "./table.ts";

const VARIABLES_OR_TIMEOUT = /^(?:(?:[A-Z_][A-Z\d_]*=\S*|timeout \d+\w?) )+/;
const TEST_SCRIPT =
  /^(?:npm|pnpm|yarn|bun|make)(?: (?:run|run-script|-s|--silent))* (?:t|test|coverage)(?::\S+)?(?: |$)/;
const LAUNCHER = new RegExp(`^${anyLanguage("launcher").source} `);
const RUNNER = new RegExp(String.raw`^(?:\S*/)?${anyLanguage("testRunner").source}(?: |$)`);
/** Commands that often stand beside a test run, and write no files. */
const READ_ONLY_COMMAND = /^(?:cd|true|(?:cat|echo|grep|head|ls|tail)(?!.*>))(?: |$)/;

function partsOf(command: string): string[] {
  return command
    .split(/&&|[|;\n]/)
    .map((part) => part.trim().replace(/\s+/g, " ").replace(VARIABLES_OR_TIMEOUT, ""))
    .filter(Boolean);
}

/** Whether a command runs tests and does nothing else. In doubt it does not: its files might be the agent's work. */
export function onlyRunsTests(command: string, testCommands: readonly string[]): boolean {
  if (testCommands.includes(command.trim())) return true;
  // One step of a longer test command, such as a build, is not a test run by itself.
  const known = testCommands.flatMap((own) => partsOf(own).slice(-1));
  const runsTests = (part: string): boolean =>
    known.some((own) => `${part} `.startsWith(`${own} `)) ||
    TEST_SCRIPT.test(part) ||
    RUNNER.test(part.replace(LAUNCHER, ""));
  const parts = partsOf(command);
  return parts.some(runsTests) && parts.every((part) => runsTests(part) || READ_ONLY_COMMAND.test(part));
}
