// RUN: %clang -O2 -S -emit-llvm %s -o - | FileCheck %s

void idle(void), busy(void), done(void);

// CHECK-LABEL: @constant_states
// CHECK-NOT: switch
// CHECK: {{^}}}
void constant_states(const char *in) {
  for (int state = 0; *in; in++) {
    switch (state) {
    case 0:
      idle();
      state = *in == 'a';
      break;
    case 1:
      busy();
      state = *in == 'b' ? 2 : 1;
      break;
    case 2:
      done();
      state = 0;
      break;
    }
  }
}

// CHECK-LABEL: @computed_states
// CHECK: switch
void computed_states(const char *in) {
  for (int state = 0; *in; in++) {
    switch (state) {
    case 0:
      idle();
      state = *in == 'a';
      break;
    case 1:
      busy();
      state = *in;
      break;
    case 2:
      done();
      state = 0;
      break;
    }
  }
}
