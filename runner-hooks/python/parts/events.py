"""Appends to the same log as events.cjs."""

import json
import os

FOLDER = os.path.abspath(os.path.join(__file__, "../../.."))
OUTSIDE_TESTS = "(outside any test)"
with open(os.path.join(FOLDER, "settings.json"), encoding="utf-8") as _file:
    SETTINGS = json.load(_file)

# Tests replace these with mocks.
_open, _write, _close, _dumps, _random = os.open, os.write, os.close, json.dumps, os.urandom
_LOG = os.path.join(FOLDER, "events.jsonl")


def new_id() -> str:
    return _random(8).hex()


def write(**event: object) -> None:
    try:
        log = _open(_LOG, os.O_WRONLY | os.O_APPEND)
        _write(log, (_dumps(event) + "\n").encode())
        _close(log)
    except OSError:
        # A log that cannot be written must not fail the tests. The report then lacks its end.
        pass


def is_running() -> bool:
    return Run.active or "ORCHESTRATE_TEST_RUNNING" in os.environ


class Run:
    """One runner's run. Until it ends, whatever the tests start does not report."""

    active = False

    def __init__(self) -> None:
        self.id = new_id()
        self.path = os.environ.get("PATH", "")
        wrappers = os.path.join(FOLDER, "bin")
        os.environ["PATH"] = os.pathsep.join(folder for folder in self.path.split(os.pathsep) if folder != wrappers)
        os.environ["ORCHESTRATE_TEST_RUNNING"] = "1"
        Run.active = True
        write(type="start", run=self.id)

    def test(self, file: "str | None", titles: "list[str]", status: str, message: str = "") -> None:
        write(type="test", run=self.id, file=file, titles=titles, status=status, message=message[-4000:])

    def load_failure(self, file: str, message: str) -> None:
        write(type="load-failure", file=file, message=message[-4000:])

    def end(self, complete: bool) -> None:
        if complete:
            write(type="end", run=self.id)
        os.environ["PATH"] = self.path
        os.environ.pop("ORCHESTRATE_TEST_RUNNING", None)
        Run.active = False
