/* Makes Huffman codes and their decoding tables with bzip2's routines. */
#include "../../programs/workload.h"
#include "bzlib_private.h"

enum { SYMBOLS = 258, LONGEST = 17, TABLES = 6 };
static Int32 counts[SYMBOLS], codes[SYMBOLS], order[SYMBOLS],
    limits[BZ_MAX_CODE_LEN], bases[BZ_MAX_CODE_LEN];
static UChar lengths[SYMBOLS];

void BZ2_bz__AssertH__fail(int code) { exit(code); }

int main(void) {
  for (int table = 0; table < TABLES; table++) {
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
      counts[symbol] = (Int32)(next_random() >> (14 + symbol / 32));
    BZ2_hbMakeCodeLengths(lengths, counts, SYMBOLS, LONGEST);
    BZ2_hbAssignCodes(codes, lengths, 1, LONGEST, SYMBOLS);
    BZ2_hbCreateDecodeTables(limits, bases, order, lengths, 1, LONGEST,
                             SYMBOLS);
    hash_bytes(codes, sizeof codes);
    hash_bytes(order, sizeof order);
  }
  return print_hash();
}
