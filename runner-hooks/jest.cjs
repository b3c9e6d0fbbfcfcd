const { begin, isRunning, OUTSIDE_TESTS } = require("./events.cjs");

const STATUSES = { passed: "passed", failed: "failed" };

class Reporter {
  onRunStart() {
    this.run = begin();
  }

  onTestResult(_, { testFilePath: file, testResults, testExecError, failureMessage, displayName }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const titles = [displayName?.name, ...ancestorTitles, title];
      this.run.test(file, titles, STATUSES[status] ?? "skipped", failureMessages?.join("\n"));
    }
    if (!testExecError) return;
    const error = failureMessage ?? testExecError;
    this.crashed ||= /child process exceptions|worker process .* (was terminated|crashed)/.test(testExecError.message);
    if (testResults.length > 0 || this.crashed) this.run.test(file, [OUTSIDE_TESTS], "failed", error);
    else this.run.loadFailure(file, error);
  }

  onRunComplete(_, { testResults, numTotalTestSuites, wasInterrupted }) {
    // With `bail`, Jest calls this early.
    this.run.end(!this.crashed && !wasInterrupted && testResults.length >= numTotalTestSuites);
  }

  getLastError() {}
}

/** The exports of jest-config, with this reporter added to those that the repository chose. */
function withReporter(/** @type {{ readConfigs: Function }} */ jestConfig) {
  const amend = (configs) => {
    const reporters = [...(configs.globalConfig.reporters ?? [["default", {}]]), [__filename, {}]];
    return isRunning() ? configs : { ...configs, globalConfig: Object.freeze({ ...configs.globalConfig, reporters }) };
  };
  const readConfigs = (...args) => {
    const configs = jestConfig.readConfigs(...args);
    return configs.then ? configs.then(amend) : amend(configs);
  };
  return { ...jestConfig, __esModule: true, readConfigs };
}

module.exports = Object.assign(Reporter, { withReporter });
