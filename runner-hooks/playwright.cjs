const { begin, newId, OUTSIDE_TESTS, write } = require("./events.cjs");

const STATUSES = { expected: "passed", flaky: "passed", unexpected: "failed", skipped: "skipped" };

/** Playwright adds the reporter that PW_TEST_REPORTER names to the repository's own. */
module.exports = class Reporter {
  run = begin();
  waiting = new Set();
  errors = [];

  constructor() {
    delete process.env.PW_TEST_REPORTER;
    // What runs in the browser is not measured, so coverage stays unfinished and is left out.
    write({ type: "coverage-start", run: newId() });
  }

  printsToStdio() {
    return false;
  }

  onBegin(_, suite) {
    this.waiting = new Set(suite.allTests());
    this.total = this.waiting.size;
  }

  onTestEnd(test, result) {
    const willRetry = test.outcome() === "unexpected" && result.retry < test.retries;
    if (
      willRetry ||
      result.status === "interrupted" ||
      (result.status === "skipped" && result.workerIndex < 0 && test.expectedStatus !== "skipped")
    )
      return;
    this.report(test);
  }

  report(test) {
    if (!this.waiting.delete(test)) return;
    const [, project, , ...titles] = test.titlePath();
    const status = STATUSES[test.outcome()];
    const error = status === "failed" && test.results.findLast((result) => result.error)?.error;
    this.run.test(test.location.file, [project, ...titles], status, error);
  }

  onError(error) {
    this.errors.push(error);
  }

  onEnd({ status }) {
    for (const test of this.waiting) if (test.outcome() === "unexpected") this.report(test);
    const errors = this.errors.filter((error) => !/^(Error: )?No tests found/.test(error.message));
    for (const error of errors) {
      const file =
        error.location?.file ?? /imported from (\S+)|Require stack:\n- (\S+)/.exec(error.message)?.findLast(Boolean);
      if (!this.total && file) this.run.loadFailure(file, error);
      else this.run.test(file, [OUTSIDE_TESTS], "failed", error);
    }
    const stoppedEarly = this.waiting.size > 0 || (!this.total && errors.length > 0);
    this.run.end(!stoppedEarly && (status === "passed" || status === "failed"));
  }
};
