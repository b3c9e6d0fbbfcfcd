"""A pytest plugin. It is registered by a patch, since a name in PYTEST_PLUGINS that cannot be imported stops pytest."""

import os

import orchestrate_events as events


class Reporter:
    def __init__(self, root: str) -> None:
        self.root = root
        self.run = events.Run()
        self.outcomes = {}
        self.finished = 0

    def locate(self, node_id: str) -> "tuple[str, list[str]]":
        path, bracket, parameters = node_id.partition("[") if "::" in node_id.partition("[")[0] else (node_id, "", "")
        file, *titles = path.split("::")
        if titles:
            titles[-1] += bracket + parameters
        return os.path.join(self.root, file), titles

    def pytest_collectreport(self, report: object) -> None:
        file, titles = self.locate(report.nodeid)
        if report.failed:
            self.run.load_failure(file, str(report.longrepr))
        elif report.skipped:
            self.run.test(file, titles or [file], "skipped")

    def pytest_runtest_logreport(self, report: object) -> None:
        """Set-up, call, subtests and teardown report one by one, and the worst counts."""
        if report.outcome == "rerun":
            self.outcomes.pop(report.nodeid, None)
        elif self.outcomes.get(report.nodeid, ("",))[0] != "failed" and (report.when == "call" or not report.passed):
            self.outcomes[report.nodeid] = (report.outcome, str(report.longrepr) if report.failed else "")
        crashed = report.when not in ("setup", "call", "teardown")
        if (report.when == "teardown" or crashed) and report.nodeid in self.outcomes:
            self.finished += 1
            self.run.test(*self.locate(report.nodeid), *self.outcomes.pop(report.nodeid))

    def pytest_sessionfinish(self, session: object, exitstatus: int) -> None:
        # The statuses are: all passed, some failed, and none collected.
        self.run.end(exitstatus in (0, 1, 5) and self.finished >= session.testscollected)


class Starter:
    def pytest_sessionstart(self, session: object) -> None:
        config = session.config
        if not events.is_running() and not config.option.collectonly:
            config.pluginmanager.register(Reporter(str(getattr(config, "rootpath", None) or config.rootdir)))


def attach(module: object) -> None:
    prepare = module._prepareconfig
    # pytest-xdist starts its workers in the same hook, and they must find the run begun.
    Starter.pytest_sessionstart.pytest_impl = {"tryfirst": True}

    def prepare_with_reporter(*args: object, **options: object) -> object:
        try:
            config = prepare(*args, **options)
        except module.ConftestImportFailure as error:
            if not events.is_running():
                run = events.Run()
                run.load_failure(str(error.path), str(error))
                run.end(False)
            raise
        if not events.is_running():
            config.pluginmanager.register(Starter())
        return config

    module._prepareconfig = prepare_with_reporter
