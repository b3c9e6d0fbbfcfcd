import type { Toolchain } from "../toolchain.ts";

export const python: Toolchain = {
  files: {
    manifests: ["requirements*.txt", "pyproject.toml", "uv.lock", "poetry.lock"],
    tests: ["tests.py", "test_*.py"],
    checkSettings: ["pytest.ini", "conftest.py", "tox.ini", "mypy.ini", "pyrightconfig.json", "ruff.toml", ".flake8"],
    mixedSettings: ["pyproject.toml", "setup.cfg"],
  },
  patterns: {
    skip: [/mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\(|unittest\.skip|\.skipTest\(/],
    testCase: [/(?:async )?def test_/],
    silencer: [/#\s*(?:noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable)/],
    testSelection: [/\b(?:testpaths|addopts|ignore_errors)\b/],
    checker: [/\bpytest\b/],
    testRunner: [/pytest|unittest|coverage|tox/],
    launcher: [/(?:uv|poetry) run|python3? -m/],
  },
  ignored: [
    ...["__pycache__/", "*.egg-info/", ".venv/", ".tox/", ".coverage"],
    ...[".pytest_cache/", ".hypothesis/", ".mypy_cache/", ".ruff_cache/"],
  ],
};
