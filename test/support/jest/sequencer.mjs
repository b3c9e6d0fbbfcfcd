import Sequencer from "@jest/test-sequencer";

/** Files that are short to read and long to run, slowest first. One that started last would keep CI waiting alone. */
const SLOW = [
  "pipeline/pages",
  "demo.full",
  "pipeline/views",
  "pages-monorepo",
  "frameworks.full",
  "stacks.full",
  "chaos.full",
  "packaging/",
  "recovery.full",
  "team.full",
  "action/jobs",
  "update.full",
  "triggers-server",
  "inspect.full",
  "browser/views",
  "toolchains.full",
  "enterprise",
  "check-run.test",
  "run-page.full",
  "hand-off",
  "memory.full",
  "feature-whole",
];

const rank = ({ path }) => {
  const index = SLOW.findIndex((part) => path.includes(part));
  return index < 0 ? SLOW.length : index;
};

/** Jest starts the slowest files first once it has timed them. On a new machine it knows only their sizes. */
export default class SlowFirst extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).sort((a, b) => rank(a) - rank(b));
  }
}
