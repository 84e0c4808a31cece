#!/bin/sh
# A swarm-handoff shim. `swarmctl init` wrote it.
program=@PROGRAM@
[ -x "$program" ] && exec "$program" "$@"
printf '%s\n' >&2 \
    "This helper runs $program, which is gone." \
    "Next: install swarm-handoff again and run: swarmctl init" \
    "Or remove the shim: rm $0"
exit 1
