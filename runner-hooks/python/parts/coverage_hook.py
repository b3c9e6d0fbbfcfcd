"""Line coverage of the repository's own files, through Python's tracing."""

import atexit
import collections
import dis
import os
import sys
import threading

import orchestrate_events as events

RUN = events.new_id()
hits = {}
tracers = {}


def tracer_for(name: str) -> object:
    file = os.path.abspath(name)
    is_own = file.startswith(events.SETTINGS["root"] + "/") and not file.startswith(events.FOLDER)
    if not is_own or not file.endswith(".py") or "/site-packages/" in file:
        return None
    if not hits:
        # A program that is killed, such as a server, takes its counts with it.
        events.write(type="coverage-start", run=RUN)
    counts = hits.setdefault(file, collections.defaultdict(int))

    def trace_line(frame: object, event: str, argument: object) -> object:
        if event == "line":
            counts[frame.f_lineno] += 1
        return trace_line

    return trace_line


def trace_call(frame: object, event: str, argument: object) -> object:
    name = frame.f_code.co_filename
    if name not in tracers:
        tracers[name] = tracer_for(name)
    return tracers[name]


def lines_of(code: object) -> "set[int]":
    inner = [lines_of(constant) for constant in code.co_consts if hasattr(constant, "co_code")]
    return {line for _, line in dis.findlinestarts(code) if line}.union(*inner)


def report() -> None:
    # Another tracer, such as that of coverage.py, has taken over. The measurement stays unfinished.
    if sys.gettrace() is not trace_call:
        return
    sys.settrace(None)
    files = {}
    for file, counts in list(hits.items()):
        try:
            with open(file, "rb") as source:
                lines = lines_of(compile(source.read(), file, "exec"))
        except (OSError, SyntaxError, ValueError):
            continue
        files[file] = {line: counts.get(line, 0) for line in lines}
    events.write(type="coverage", run=RUN, files=files)


threading.settrace(trace_call)
sys.settrace(trace_call)
atexit.register(report)
# A forked worker ends without reporting what it ran.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: events.write(type="coverage-start", run=events.new_id()))
