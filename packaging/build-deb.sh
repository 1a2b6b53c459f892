#!/bin/sh
# Packs a finished build as a .deb, and the emulator's source beside it.
# Usage: build-deb.sh LLVM-VERSION PROGRAMS EMULATOR OUTPUT, of which the last three are folders.
set -eu
umask 022
llvm=$1 programs=$2 emulator=$3 output=$4
version=$("$programs/cortune" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
qemu_version=$(sed -n 's/^Version: \([0-9].*\)/\1/p' "$emulator"/source/qemu_*.dsc)
source_archive=cortune_${version}_qemu-source.tar

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/cortune
docs=$root/usr/share/doc/cortune

install_programs() {
    install -Ds -t "$root/usr/bin" "$programs/cortune" "$programs/cortune-cc" "$programs/cortune-cxx"
    install -Ds -t "$root/usr/libexec/cortune" "$emulator/qemu-arm"
    install -Dm644 -t "$root/usr/share/cortune" cmake/armv7a.cmake cmake/cortex-*
    for completion in bash:bash-completion/completions/cortune zsh:zsh/vendor-completions/_cortune \
        fish:fish/vendor_completions.d/cortune.fish; do
        file=$root/usr/share/${completion#*:}
        mkdir -p "${file%/*}"
        "$programs/cortune" completions "${completion%%:*}" >"$file"
    done
}

# The licence files of each crate that is linked in.
crate_terms() {
    cargo tree --locked --edges normal,no-proc-macro --prefix none --format '{p} {l}' >"$work/crates"
    sed '/^cortune /d; s/ (\*)$//' "$work/crates" | sort -u | while read -r name release licence; do
        printf '\n==== %s %s: %s\n\n' "$name" "$release" "$licence"
        find "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${release#v}" -maxdepth 1 -type f \
            \( -iname 'licen[cs]e*' -o -iname 'copy*' -o -iname 'notice*' \) -exec cat {} +
    done
}

install_documents() {
    install -Dm644 -t "$docs" README.md CHANGELOG.md LICENSE
    cp -R --no-preserve=mode docs "$docs/"
    sed "s/@QEMU_VERSION@/$qemu_version/; s/@SOURCE_ARCHIVE@/$source_archive/" packaging/copyright >"$docs/copyright"
    install -m644 "$emulator/copyright" "$docs/copyright.qemu"
    install -m644 "$emulator/source/build-qemu.sh" "$emulator/source/emulator_shortcuts.c" "$docs/"
    crate_terms >"$docs/copyright.crates"
    gzip -9n "$docs/copyright.crates"
}

write_control() {
    # The driver runs the tools of the LLVM that it was built with, so that must be the packaged one.
    "$root/usr/bin/cortune" setup | grep -q "^compiler */usr/lib/llvm-$llvm/bin/clang$" || {
        echo "The package needs a build with Debian's LLVM $llvm." >&2
        exit 1
    }
    cross_library=$(realpath "$(arm-linux-gnueabihf-g++ -print-file-name=libstdc++.a)")
    cp packaging/control "$work/debian/control"
    cat >"$work/debian/changelog" <<END
cortune ($version) unstable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' packaging/control)  $(date -R)
END
    mkdir "$root/DEBIAN"
    cd "$work"
    dpkg-shlibdeps "$root"/usr/bin/* "$root/usr/libexec/cortune/qemu-arm"
    dpkg-gencontrol -P"$root" -Vllvm="$llvm" -Vcross-library="$(dpkg-query -S "$cross_library" | cut -d: -f1)"
    cd "$root"
    find usr -type f -exec md5sum {} + >DEBIAN/md5sums
}

install_programs
install_documents
(write_control)
package=cortune_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$work/$package" >/dev/null
tar --create --owner=0 --group=0 --sort=name --file "$work/$source_archive" -C "$emulator" source
mv "$work/$package" "$work/$source_archive" "$output/"
echo "Made $output/$package. Whoever gets it must also get $output/$source_archive."
