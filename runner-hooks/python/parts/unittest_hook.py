"""Listens to the result object of a unittest run, which Django's runner and most others use too."""

import atexit
import os
import re
import sys
import traceback

import orchestrate_events as events

STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def file_of(module: str) -> str:
    """A module that failed to load is not in sys.modules, so its file is looked for."""
    paths = [os.path.join(folder, *module.split(".")) + end for folder in sys.path for end in (".py", "/__init__.py")]
    found = getattr(sys.modules.get(module), "__file__", None) or next(filter(os.path.isfile, paths), None)
    return os.path.abspath(found) if found else module


def describe(error: object) -> str:
    return "".join(traceback.format_exception(*error)) if isinstance(error, tuple) else ""


def report(run: events.Run, test: object, status: str, message: str) -> None:
    kind = type(test)
    fixture = re.fullmatch(r"(\w+(Class|Module)) \((.*)\)", test.id()) if kind.__name__ == "_ErrorHolder" else None
    if kind.__name__ == "_FailedTest":
        run.load_failure(file_of(test._testMethodName), message)
    elif kind.__name__ == "ModuleSkipped":
        run.test(file_of(test._testMethodName), [test._testMethodName], status)
    elif fixture:
        module, _, name = fixture[3].rpartition(".") if fixture[2] == "Class" else (fixture[3], "", "")
        run.test(file_of(module), [title for title in (name, fixture[1]) if title], status, message)
    elif kind.__module__ in ("doctest", "unittest.case"):
        run.test(None, [test.id()], status, message)
    else:
        run.test(file_of(kind.__module__), [kind.__qualname__, test._testMethodName], status, message)


def listen(result: object) -> None:
    run = events.Run()
    failed_subtests = set()

    def before(name: str, listener: object) -> None:
        original = getattr(result, name)

        def method(*args: object, **options: object) -> object:
            listener(*args)
            return original(*args, **options)

        setattr(result, name, method)

    def on_outcome(status: str) -> object:
        # A skipped subtest arrives here too, and its test reports for itself.
        return lambda test, error=None: hasattr(test, "test_case") or report(run, test, status, describe(error))

    def on_subtest(test: object, subtest: object, error: object) -> None:
        if error and test.id() not in failed_subtests:
            failed_subtests.add(test.id())
            report(run, test, "failed", f"{subtest}\n{describe(error)}")

    for name, status in STATUSES.items():
        before(name, on_outcome(status))
    before("addSubTest", on_subtest)
    before("stopTestRun", lambda: run.end(not result.shouldStop and sys.exc_info()[0] is None))


def report_failed_import() -> None:
    """A test file that is run or named directly ends Python when it does not load, before any result exists."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, (ImportError, SyntaxError)) or events.is_running():
        return
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)] + [getattr(error, "filename", "")]
    file = next((name for name in files if re.search(r"(^|/)test[^/]*\.py$|_test\.py$", name or "")), None)
    if file:
        run = events.Run()
        run.load_failure(os.path.abspath(file), describe((type(error), error, error.__traceback__)))
        run.end(False)


def attach(module: object) -> None:
    start = module.TestResult.startTestRun

    def start_and_listen(result: object) -> None:
        if not events.is_running():
            listen(result)
        start(result)

    module.TestResult.startTestRun = start_and_listen
    atexit.register(report_failed_import)
