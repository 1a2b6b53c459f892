#!/bin/sh
# Runs a command, and says now and then how far it is. Cargo hides what build.rs prints, and is
# silent for minutes while that compiles the passes. Usage: with-progress.sh WHAT COMMAND...
set -u
what=$1
shift
start=$(date +%s)

report() {
    sources=$(find llvm-passes -name '*.cpp' | wc -l)
    while sleep 15 >/dev/null 2>&1; do
        seconds=$(($(date +%s) - start))
        objects=$(find "${CARGO_TARGET_DIR:-target}/llvm-passes" -name '*.o' -newermt "@$start" 2>/dev/null | wc -l)
        detail=
        [ "$objects" = 0 ] || detail="; $objects of $sources C++ files compiled"
        # Cargo's own bar is on the terminal's last line.
        [ -t 1 ] && printf '\r\033[K'
        printf '%9d:%02d %s%s\n' $((seconds / 60)) $((seconds % 60)) "$what" "$detail"
    done
}

report >&2 &
trap 'kill $!' EXIT
trap 'exit 130' HUP INT TERM
"$@"
