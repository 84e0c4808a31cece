#!/bin/sh
# A swarm-handoff shim. `swarmctl init` wrote it.
program=@PROGRAM@
[ -x "$program" ] && exec "$program" "$@"
# An upgrade may have moved it.
IFS=:
for folder in $PATH; do
    case $folder in *.swarmforge/bin | *.swarmforge/bin/ | [!/]* | '') continue ;; esac
    [ -x "$folder/${program##*/}" ] && exec "$folder/${program##*/}" "$@"
done
printf '%s\n' >&2 \
    "This helper runs $program, which is gone." \
    "Next: install swarm-handoff again and run: swarmctl init" \
    "Or remove the shim: rm $0"
exit 1
