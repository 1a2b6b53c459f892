// Parses standard input, prints it, minifies that and starts over with it.
#include "cJSON.h"
#include "workload.h"

static _Alignas(8) char arena[1 << 20];
static size_t used;

static void *allocate(size_t size) {
  void *block = arena + used;
  used += (size + 7) & ~7;
  REQUIRE(used <= sizeof arena);
  return block;
}

static void release(void *block) {}

int main(void) {
  static char text[1 << 16];
  REQUIRE(fread(text, 1, sizeof text - 1, stdin));
  cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
  for (int round = 0; round < 8; round++, used = 0) {
    cJSON *document = cJSON_Parse(text);
    REQUIRE(cJSON_PrintPreallocated(document, text, sizeof text, 1));
    cJSON_Delete(document);
    if (round % 2)
      cJSON_Minify(text);
    hash_bytes(text, strlen(text));
  }
  return print_hash();
}
