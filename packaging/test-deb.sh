#!/bin/sh
# Installs a package in a new, minimal Debian, and uses it there. Needs root.
# Usage: test-deb.sh PACKAGE.deb
set -eu
package=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
cp "$package" "$work/cortune.deb"
cp "$(dirname "$0")/use-installed.sh" "$work/"

# The release and the mirrors of this machine.
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016 # apt expands these.
apt-get indextargets --format '$(ORIGIN) $(COMPONENT) $(REPO_URI) $(RELEASE)' |
    sed -n 's/^Debian main \(.*\)/deb \1 main/p' | sort -u >"$work/sources.list"

# The limit is on CPU time, since real time depends on the mirror and on other work.
cat >"$work/install.sh" <<'END'
set -eu
apt-get -qq update
TIMEFORMAT='%0R %0U %0S'
{ time apt-get install -y --no-install-recommends /tmp/cortune.deb >/tmp/apt.log 2>&1; } 2>/tmp/times ||
    { cat /tmp/apt.log; exit 1; }
grep -E '^(Need to get|After this|[0-9]+ upgraded)' /tmp/apt.log
read -r real user system </tmp/times
echo "Installed in $real s, with $((user + system)) s of CPU time."
((user + system < 60))
useradd --create-home engineer
END

# shellcheck disable=SC2016 # The hooks get the root as $1.
mmdebstrap --variant=apt --mode=root \
    --customize-hook="copy-in $work/cortune.deb $work/install.sh $work/use-installed.sh /tmp" \
    --customize-hook='chmod a+r "$1"/tmp/* && chroot "$1" bash /tmp/install.sh' \
    --customize-hook='chroot "$1" su --login engineer --command "sh /tmp/use-installed.sh"' \
    "$release" "$work/root" "$work/sources.list"
echo "The package works."
