"""Python imports this at start, from PYTHONPATH. It loads the hooks, and then the module of this name that it hides."""

import os
import sys

if sys.version_info >= (3, 6):
    import importlib.machinery
    import importlib.util

    import orchestrate_hooks  # noqa: F401

    _others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    _hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)
    if _hidden and _hidden.loader:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(_hidden)
        _hidden.loader.exec_module(sys.modules["sitecustomize"])
