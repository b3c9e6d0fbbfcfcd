# Adds the hooks to the variables that Node and Python read, and keeps what those hold already.
case "${NODE_OPTIONS-}" in
*"$ORCHESTRATE_TEST_HOOKS/preload.cjs"*) ;;
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$ORCHESTRATE_TEST_HOOKS/preload.cjs\"" ;;
esac
case "${PYTHONPATH-}" in
"$ORCHESTRATE_TEST_HOOKS/python"*) ;;
*) export PYTHONPATH="$ORCHESTRATE_TEST_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
