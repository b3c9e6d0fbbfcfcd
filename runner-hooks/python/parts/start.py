"""Attaches a reporter to pytest and to unittest when they are imported, and measures coverage if that was asked for."""

import os
import sys


def load(name: str) -> object:
    """Imports a file of this folder as orchestrate_<name>. PARTS is given by orchestrate_hooks.py."""
    module = sys.modules["orchestrate_" + name] = type(sys)("orchestrate_" + name)
    module.__file__ = os.path.join(PARTS, name + ".py")
    with open(module.__file__, "rb") as source:
        exec(compile(source.read(), f"<orchestrate {name}>", "exec"), vars(module))
    return module


class AfterImport:
    """A finder that lets the others find a runner's module, and patches the module once it has run."""

    waiting = {"_pytest.config": "pytest_hook", "unittest.result": "unittest_hook"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        hook = self.waiting.pop(name, None)
        if hook is None:
            return None
        from importlib.util import find_spec

        spec = find_spec(name)
        execute = spec.loader.exec_module

        def execute_and_patch(module: object) -> None:
            execute(module)
            if module.__name__ == name:
                load(hook).attach(module)

        spec.loader.exec_module = execute_and_patch
        return spec


events = load("events")
if not events.is_running():
    sys.meta_path.insert(0, AfterImport())
if events.SETTINGS["coverage"]:
    load("coverage_hook")
