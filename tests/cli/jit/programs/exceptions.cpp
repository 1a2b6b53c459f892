// Exceptions through all tiers and libraries, and the rest of C++'s runtime.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <pthread.h>
#include <typeinfo>

// What std::call_once uses. <mutex> would take most of the test's time.
namespace std {
extern __thread void (*__once_call)();
}
extern "C" void __once_proxy();

static int cleaned;

struct Guard {
  ~Guard() { cleaned++; }
};

struct Loud {
  const char *name;
  ~Loud() { std::printf("%s ends\n", name); }
} global{"global"};

struct Own : std::exception {
  const char *what() const noexcept override { return "own"; }
};

[[gnu::noinline]] int fail(int kind) {
  Guard guard;
  switch (kind % 5) {
  case 0:
    throw kind;
  case 1:
    throw Own();
  case 2:
    throw std::bad_alloc();
  case 3:
    throw "text";
  }
  return kind;
}

[[gnu::noinline]] int pass_on(int kind) {
  try {
    return fail(kind) + 1;
  } catch (const char *) {
    throw;
  }
}

[[gnu::noinline]] int loop_until_thrown(int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += fail(i < 50 ? 4 : 0);
  return total;
}

static void *in_thread(void *) {
  thread_local Loud local{"thread's"};
  std::printf("%s own is unset: %d\n", local.name, !std::__once_call);
  std::__once_call = [] { std::puts("once in the thread"); };
  __once_proxy();
  return nullptr;
}

int main(int count, char **) {
  int total = 0;
  for (int i = 0; i < 40; i++) {
    try {
      total += pass_on(i);
    } catch (int number) {
      total += number;
    } catch (const std::exception &error) {
      total += error.what()[0] + (typeid(error) == typeid(std::bad_alloc));
    } catch (...) {
      total += 1000;
    }
  }
  try {
    total += loop_until_thrown(100 * count);
  } catch (int) {
    std::printf("%d %d\n", total, cleaned);
  }

  std::__once_call = [] { std::puts("once in main"); };
  pthread_t thread;
  pthread_create(&thread, nullptr, in_thread, nullptr);
  pthread_join(thread, nullptr);
  __once_proxy();
}
