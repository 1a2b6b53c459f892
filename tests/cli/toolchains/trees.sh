#!/bin/sh
# trees.sh yocto|buildroot [MUSL]: lays out Debian's armhf files in ./sdk as that tool's SDK has them.
# MUSL is a folder with the packages musl and musl-dev unpacked; without it the C library is glibc.
set -eu
tool=$1 musl=${2:-} sdk=$PWD/sdk version=12.2.0
debian=/usr/arm-linux-gnueabihf debian_gcc=/usr/lib/gcc-cross/arm-linux-gnueabihf/12
libc=gnu
[ -z "$musl" ] || libc=musl

if [ "$tool" = yocto ]; then
    triple=arm-poky-linux-${libc}eabi
    root=$sdk/sysroots/cortexa9t2hf-neon-poky-linux-${libc}eabi
    gcc=$root/usr/lib/$triple/$version cxx=$root/usr/include/c++/$version
    bin=$sdk/sysroots/x86_64-pokysdk-linux/usr/bin/$triple
else
    triple=arm-buildroot-linux-${libc}eabihf
    root=$sdk/$triple/sysroot
    gcc=$sdk/lib/gcc/$triple/$version cxx=$sdk/$triple/include/c++/$version
    bin=$sdk/bin
fi
mkdir -p "$root/lib" "$root/usr/lib" "$root/usr/include" "$gcc" "$cxx" "$bin"
for program in ar ranlib; do
    ln -s "/usr/bin/arm-linux-gnueabihf-$program" "$bin/$triple-$program"
done

cp -s "$debian_gcc"/crt*.o "$debian_gcc"/libgcc*.a "$gcc"
cp -rs "$debian"/include/c++/12/. "$cxx"
mv "$cxx/arm-linux-gnueabihf" "$cxx/$triple"
if [ -z "$musl" ]; then
    cp -rs "$debian"/include/. "$root/usr/include"
    rm -r "$root/usr/include/c++/12"
    cp -s "$debian"/lib/*.so.[0-9] "$root/lib"
    cp -s "$debian"/lib/*.[ao] "$debian_gcc/libstdc++.a" "$root/usr/lib"
    ln -s ../../lib/libm.so.6 "$root/usr/lib/libm.so"
    ln -s ../../lib/libstdc++.so.6 "$root/usr/lib/libstdc++.so"
    cp "$debian_gcc/libgcc_s.so" "$root/lib"
    echo 'GROUP ( /lib/libc.so.6 /usr/lib/libc_nonshared.a AS_NEEDED ( /lib/ld-linux-armhf.so.3 ) )' \
        > "$root/usr/lib/libc.so"
else
    cp -rs "$musl"/usr/include/arm-linux-musleabihf/. "$root/usr/include"
    cp -s "$musl"/usr/lib/arm-linux-musleabihf/*.[ao] "$root/usr/lib"
    # musl's own installation links the loader by an absolute path.
    [ "$tool" = yocto ] && folder=/usr/lib || folder=/lib
    cp "$musl/lib/arm-linux-musleabihf/libc.so" "$root$folder"
    ln -s "$folder/libc.so" "$root/lib/ld-musl-armhf.so.1"
    # Debian's libstdc++ is for glibc. Its core, with exceptions and RTTI, runs on musl too.
    rm "$cxx/$triple/bits/os_defines.h"
    touch "$cxx/$triple/bits/os_defines.h"
    cp -s "$debian_gcc/libsupc++.a" "$root/usr/lib/libstdc++.a"
    echo 'GROUP ( -lgcc_eh -lgcc )' > "$root/lib/libgcc_s.so"
fi

if [ "$tool" = yocto ]; then
    tune="-mthumb -mfpu=neon -mfloat-abi=hard -mcpu=cortex-a9"
    flags="$tune ${musl:+-mmusl} -fstack-protector-strong -O2 -D_FORTIFY_SOURCE=2 -Wformat"
    flags="$flags -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64 --sysroot=\$SDKTARGETSYSROOT"
    cat > "$sdk/environment-setup-${root##*/}" <<END
export SDKTARGETSYSROOT=$root
export OECORE_TARGET_SYSROOT=\$SDKTARGETSYSROOT
export OECORE_TUNE_CCARGS=" $tune"
export PATH=$bin:\$PATH
export CC="$triple-gcc $flags" CXX="$triple-g++ $flags" CPP="$triple-gcc -E $flags"
export AR=$triple-ar RANLIB=$triple-ranlib CROSS_COMPILE=$triple-
export CFLAGS=" -O2 -pipe -g -feliminate-unused-debug-types -fcanon-prefix-map"
export LDFLAGS="-Wl,-O1 -Wl,--hash-style=gnu -Wl,--as-needed -Wl,-z,relro,-z,now"
END
else
    ln -s "$root" staging
    cat > "$sdk/environment-setup" <<END
export STAGING_DIR=$root PATH=$bin:\$PATH CC=$triple-gcc CXX=$triple-g++ AR=$triple-ar
END
fi
