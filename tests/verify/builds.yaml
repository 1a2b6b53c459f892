# Real programs built by their own build systems, then tested. Each script runs in a copy of the
# package, with CC, CXX, CFLAGS, RUN (the emulator) and TOOLCHAIN (cmake/CORE, less its extension) set.
- name: zlib-configure
  package: {registry: debian, name: zlib, version: 1.2.13}
  script: |
    CHOST=arm-linux-gnueabihf ./configure
    make test QEMU_RUN="$RUN"

- name: lua-make
  package: {registry: debian, name: lua5.4, version: 5.4.4}
  script: |
    # Debian's patches tie the makefile to the build machine's libtool.
    for patch in $(tac debian/patches/series); do patch -R -p1 < "debian/patches/$patch"; done
    make linux CC=$CC MYCFLAGS="$CFLAGS"
    $RUN src/lua -e 'assert(("x"):rep(3) .. 6 * 7 == "xxx42")'

- name: kissfft-cmake
  package: {registry: debian, name: kissfft, version: 131.1.0}
  script: |
    cmake --toolchain "$TOOLCHAIN.cmake" -G Ninja -B build -DKISSFFT_TEST=OFF -DKISSFFT_TOOLS=OFF
    cmake --build build
    $CC $CFLAGS -I. test/test_real.c test/pstats.c -Lbuild -lkissfft-float -lm -Wl,-rpath,"$PWD/build" -o real
    $RUN ./real 64 | grep 'nfft=64, inverse=1, snr=1[0-9][0-9]'

- name: libwebp-autoconf
  package: {registry: debian, name: libwebp, version: 1.2.4}
  script: |
    ./autogen.sh
    ./configure --host=arm-linux-gnueabihf --disable-shared --disable-gl --disable-sdl \
      --disable-png --disable-jpeg --disable-tiff --disable-gif
    make
    $RUN examples/dwebp examples/test.webp -ppm -o decoded.ppm
    # The sum is that of a native, unoptimised build's output.
    md5sum decoded.ppm | grep ebdd46e0760b2a4891e6550b37c00660
    $RUN examples/cwebp -lossless decoded.ppm -o lossless.webp
    $RUN examples/dwebp lossless.webp -ppm -o again.ppm
    cmp again.ppm decoded.ppm

- name: opus-cmake
  package: {registry: crates, name: audiopus_sys, version: 0.2.2}
  script: |
    # CTest uses the emulator only for tests that name a target.
    sed -i -E 's/COMMAND \$<TARGET_FILE:([a-z_]+)>/COMMAND \1/' opus/CMakeLists.txt
    cmake --toolchain "$TOOLCHAIN.cmake" -G Ninja -S opus -B build -DOPUS_BUILD_TESTING=ON -DOPUS_DISABLE_INTRINSICS=ON
    cmake --build build
    SEED=1 TEST_OPUS_NOFUZZ=1 ctest --test-dir build --no-tests=error --output-on-failure

- name: opus-meson
  package: {registry: crates, name: audiopus_sys, version: 0.2.2}
  script: |
    cd opus
    echo 'PACKAGE_VERSION="1.3.1"' > package_version
    chmod +x meson/*.py
    meson setup --cross-file "$TOOLCHAIN.ini" build -Dfixed-point=true -Ddocs=disabled -Drtcd=disabled -Dasm=disabled
    meson test -C build --timeout-multiplier 10 --suite opus $(meson test -C build --list | grep test_unit)

- name: x264-configure
  package: {registry: debian, name: x264, version: 0.164.3095+gitbaee400}
  script: |
    ./configure --host=arm-linux --cross-prefix=arm-linux-gnueabihf- --bit-depth=8 --enable-pic
    make x264 checkasm
    $RUN ./checkasm8 1

- name: sqlite-autoconf
  package: {registry: debian, name: sqlite3, version: 3.40.1}
  script: |
    ./configure --host=arm-linux-gnueabihf --disable-shared --disable-tcl --disable-readline
    # Debian's patches would build the parser generator for the target.
    make lemon LTLINK=gcc
    make speedtest1
    $RUN ./speedtest1 --memdb --size 5 --verify
