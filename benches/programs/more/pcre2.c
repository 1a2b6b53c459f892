/* Finds every match of eight patterns in a text, with the interpreter. */
#include "pcre2.h"
#include "workload.h"

enum { SIZE = 24 << 10 };

static char text[SIZE];

static const char *const patterns[] = {
    "\\b\\w+ing\\b",   "(?i)the|and|sea|tion",  "(\\w)\\1",
    "^[a-m].*?[st]$",  "[aeiou]{2,}[^aeiou ]+", "(?<=\\s)t\\w{3,5}(?=\\s)",
    "(?:e[a-z]+ ){2}", "(s|sh|st)(a|e|o)+n",
};

static void find_all(const char *pattern) {
  int error;
  PCRE2_SIZE offset;
  pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                   PCRE2_MULTILINE, &error, &offset, NULL);
  REQUIRE(code);
  pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
  PCRE2_SIZE *ends = pcre2_get_ovector_pointer(match);
  for (offset = 0;; offset = ends[1]) {
    int groups =
        pcre2_match(code, (PCRE2_SPTR)text, SIZE, offset, 0, match, NULL);
    if (groups == PCRE2_ERROR_NOMATCH)
      break;
    REQUIRE(groups > 0);
    hash_bytes(ends, 2 * groups * sizeof *ends);
  }
  pcre2_match_data_free(match);
  pcre2_code_free(code);
}

int main(void) {
  make_text(text, SIZE);
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    find_all(patterns[i]);
  return print_hash();
}
