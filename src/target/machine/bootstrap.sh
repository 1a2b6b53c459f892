# shellcheck shell=sh
# Receives the agent into a new folder under $1, runs it, and removes the folder however it ends.
serve() {
    case $1 in \~ | \~/*) set -- "$HOME${1#?}" ;; esac
    folder=$(mktemp -d "${1:-${TMPDIR:-/tmp}}/cortune.XXXXXX") && cd "$folder" || exit
    folder=$PWD
    trap 'cd /; chmod -R u+rwx "$folder"; rm -rf "$folder"' EXIT
    trap exit HUP INT TERM PIPE

    printf '\ncortune-machine %s\n' "$(uname -m)"
    read -r size || exit
    echo cortune-send
    # Not every BusyBox has `head -c`, and dd stops at what one read gives.
    received=0
    while [ "$received" -lt "$size" ]; do
        before=$received
        dd bs=65536 count=1 >>agent 2>/dev/null
        received=$(($(wc -c <agent)))
        if [ "$received" -eq "$before" ]; then
            echo "cannot write to $folder" >&2
            exit 1
        fi
    done
    chmod +x agent && ./agent
    exit
}
