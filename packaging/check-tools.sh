#!/bin/sh
# Says what the build lacks, on any Linux. Usage: check-tools.sh LLVM-VERSION LLVM-CONFIG
set -u
llvm=$1 config=$2 status=0

need() {
    what=$1
    shift
    "$@" >/dev/null 2>&1 && return
    echo "To build Cortune, install $what." >&2
    status=1
    return 1
}

need "Rust $(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml) or later, with cargo" command -v cargo
need "a C++ compiler with libstdc++, such as g++" command -v c++
need "pkg-config and SQLite's development files" pkg-config --exists sqlite3
if need "LLVM $llvm with its development files, clang, libclang and lld, and put its llvm-config on the PATH" test -n "$config"; then
    programs=$("$config" --bindir) libraries=$("$config" --libdir)
    need "the development files of LLVM $llvm" test -f "$("$config" --includedir)/llvm/IR/Module.h"
    need "LLVM $llvm as a shared library" "$config" --link-shared --libs
    need "clang $llvm in $programs" test -x "$programs/clang++"
    need "lld $llvm in $programs" test -x "$programs/ld.lld"
    set -- "$libraries"/libclang.so* "$libraries"/libclang-"$llvm".so*
    need "libclang $llvm in $libraries" test -e "$1" -o -e "$2"
fi

[ $status = 0 ] || echo "docs/installing.md has the details." >&2
exit $status
