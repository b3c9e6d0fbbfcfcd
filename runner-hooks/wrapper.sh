# The body of each program in bin/. It starts the next program of that name on the PATH, with the hooks in place.
export ORCHESTRATE_TEST_HOOKS="${0%/bin/*}"
. "$ORCHESTRATE_TEST_HOOKS/variables.sh"

set -f
IFS=:
for folder in $PATH; do
  program="${folder:-.}/${0##*/}"
  [ -f "$program" ] && [ -x "$program" ] && [ ! -e "$folder/.wrappers" ] || continue
  [ "${0##*/} ${1-}" = "go test" ] && exec node "$ORCHESTRATE_TEST_HOOKS/go.cjs" "$program" "$@"
  exec "$program" "$@"
done
echo "${0##*/}: not found" >&2
exit 127
