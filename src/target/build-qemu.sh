#!/bin/sh
# Builds Cortune's emulator, qemu-arm, in the current folder from the source of QEMU 10.0:
#
#   dpkg-source --extract qemu_*.dsc source
#   mkdir objects && cd objects && sh ../build-qemu.sh ../source
#
# It needs a C compiler, Ninja, pkg-config, the headers of GLib and zlib, and a Python with venv
# and Meson 1.5 or later. It adds emulator_shortcuts.c, from beside it, to the source.
set -eu
source=${1:?usage: build-qemu.sh FOLDER-OF-QEMU}
exec 2>&1

# Users of a cross compiler often have these set for the target, perhaps to Cortune itself.
unset CC CXX AR LD CFLAGS CXXFLAGS CPPFLAGS LDFLAGS

# A source that lacks the line which the shortcuts follow builds without them, and is only slower.
helpers=$source/target/arm/tcg
cp "$(dirname "$0")/emulator_shortcuts.c" "$helpers/"
grep -q emulator_shortcuts.c "$helpers/vec_helper.c" ||
    sed -i '/^#include "vec_internal.h"$/a #include "emulator_shortcuts.c"' "$helpers/vec_helper.c"

"$source/configure" --python="${PYTHON:-python3}" \
    --extra-ldflags=-Wl,--export-dynamic-symbol=cortune_registers \
    --target-list=arm-linux-user --without-default-features --enable-plugins \
    --disable-stack-protector --disable-qom-cast-debug --disable-debug-info \
    --disable-docs --disable-tools --disable-install-blobs --disable-download --disable-werror
ninja qemu-arm
