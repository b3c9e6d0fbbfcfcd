import Sequencer from "@jest/test-sequencer";

/** Files that are short to read and long to run, slowest first. One that started last would keep CI waiting alone. */
const SLOW = [
  "pages-monorepo",
  "packaging/",
  "demo.full",
  "chaos.full",
  "recovery.full",
  "frameworks.full",
  "pages.full",
  "inspect.full",
  "triggers-server",
  "feature-whole",
  "check-run",
  "transport",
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
