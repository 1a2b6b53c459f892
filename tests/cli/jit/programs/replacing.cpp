// Libraries use what the program defines in place of their own.
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <unistd.h>

static char pool[1 << 20];
static size_t used;
// Allocators keep such variables, so making one must not call them.
static thread_local int allocations, news;

static bool is_ours(const void *block) {
  return block >= pool && block < pool + sizeof pool;
}

extern "C" {
int opterr = 0;

void *malloc(size_t size) noexcept {
  allocations++;
  used += (size + 31) / 16 * 16;
  return pool + sizeof pool - used;
}
void free(void *) noexcept {}
}

void *operator new(size_t size) {
  news++;
  return malloc(size);
}
void operator delete(void *) noexcept {}

int main(int, char **arguments) {
  int ours = 0;
  for (int i = 0; i < 30; i++)
    ours += is_ours(std::runtime_error("text").what()) +
            is_ours(strdup(arguments[1]));
  char *const options[] = {arguments[0], strdup("-z")};
  std::printf("%d %d %d %c\n", ours, news, allocations > news,
              getopt(2, options, "a"));
}
