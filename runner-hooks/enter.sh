# Sourced before a test command, with ORCHESTRATE_TEST_HOOKS set to this folder.
. "$ORCHESTRATE_TEST_HOOKS/variables.sh"

# A script often sets NODE_OPTIONS or PYTHONPATH itself. These wrappers put the hooks back when the program starts.
for _program in node go python python3 pytest coverage uv poetry pipenv; do
  command -v "$_program" >/dev/null &&
    printf '#!/bin/sh\n. "${0%%/*}/../wrapper.sh"\n' >"$ORCHESTRATE_TEST_HOOKS/bin/$_program"
done
chmod +x "$ORCHESTRATE_TEST_HOOKS"/bin/*
export PATH="$ORCHESTRATE_TEST_HOOKS/bin:$PATH"

# A virtual environment's Python is started without the PATH, but it runs the imports in its .pth files.
for _packages in .venv/lib/python3*/site-packages venv/lib/python3*/site-packages; do
  [ -w "$_packages" ] &&
    echo 'import os, sys; hooks = os.environ.get("ORCHESTRATE_TEST_HOOKS"); hooks and (sys.path.append(hooks + "/python"), __import__("orchestrate_hooks"))' \
      >"$_packages/orchestrate.pth"
done
unset _program _packages

# Python would take a mutant of the same size, written within the same second, for the file that it has cached.
export PYTHONDONTWRITEBYTECODE=1
