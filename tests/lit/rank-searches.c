// Among calls, a search seems too short for vectors, unless the user objects.
// RUN: %clang -O2 -c %s -o /dev/null -fno-caret-diagnostics \
// RUN:   -Rpass=cortune-vectorize -Rpass-missed=cortune-vectorize 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=vectorised

void token(const char *end);

void among_calls(const char *p) {
  // CHECK: :[[@LINE+1]]:{{.*}} not vectorised: {{.*}} searches of a parser
  while (*p != '"' && *p != '\\')
    p++;
  token(p);
}

__attribute__((hot)) void declared_hot(const char *p) {
  // CHECK: :[[@LINE+1]]:{{.*}} remark: vectorised
  while (*p != '"' && *p != '\\')
    p++;
  token(p);
}

const char *alone(const char *p) {
  // CHECK: :[[@LINE+1]]:{{.*}} remark: vectorised
  while (*p != '"' && *p != '\\')
    p++;
  return p;
}
