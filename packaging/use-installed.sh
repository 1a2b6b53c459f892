#!/bin/sh
# What a user does after installing the package, where nothing could build it.
set -eux
test "$(id -u)" != 0
for tool in cargo rustc cc make ninja; do
    if command -v $tool; then exit 1; fi
done

cat >dot.c <<'END'
#include <stdio.h>
short samples[1000];
__attribute__((noinline)) int energy(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += samples[i] * samples[i];
  return sum;
}
int main(void) {
  int total = 0;
  for (int n = 0; n < 1000; n++) {
    samples[n] = 1;
    total += energy(n + 1);
  }
  printf("%d\n", total);
}
END
printf '#include <iostream>\nint main() { std::cout << "hello"; }\n' >hello.cpp
echo 'int energy(int n); int main(void); extern short samples[];' >dot.h

cortune setup | grep '^emulator */usr/libexec/cortune/qemu-arm$'
cortune cc -O3 -g dot.c -o fast
cortune-cc -O0 -g dot.c -o slow
cortune c++ -O2 hello.cpp -o hello
test "$(cortune run -- ./fast)" = 500500
test "$(cortune run --cpu cortex-a9 -- ./hello)" = hello
cortune explain dot.c --html dot.html >explained
grep 'dot.c:5' explained
test -s dot.html
cortune diff slow fast --threshold 0
cortune cc -O2 -shared -fPIC dot.c -o libdot.so
cortune exports libdot.so --header dot.h

test -z "$(find ~/.cache/cortune -name 'qemu*')"
test -s /usr/share/doc/cortune/copyright.qemu
