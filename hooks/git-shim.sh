#!/bin/sh
# A swarm-handoff shim. `swarmctl init` wrote it, and `swarmctl uninstall` removes it.
program=@PROGRAM@
[ -x "$program" ] && exec "$program" @HOOK@ "$@"
# An upgrade may have moved it.
command -v swarm_hook >/dev/null && exec swarm_hook @HOOK@ "$@"
printf '%s\n' >&2 \
    "This git hook runs $program, which is gone." \
    "Next: install swarm-handoff again and run: swarmctl init" \
    "Or remove the hooks: "@REMOVAL@
exit 1 # end of the shim
