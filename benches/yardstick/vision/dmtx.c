/* Draws pieces of standard input as Data Matrix codes and reads them back. */
#include "dmtx.h"
#include "workload.h"

int main(void) {
  for (unsigned char text[30]; fread(text, sizeof text, 1, stdin);) {
    DmtxEncode *encoder = dmtxEncodeCreate();
    REQUIRE(dmtxEncodeDataMatrix(encoder, sizeof text, text));
    DmtxDecode *decoder = dmtxDecodeCreate(encoder->image, 1);
    DmtxRegion *region = dmtxRegionFindNext(decoder, NULL);
    REQUIRE(region);
    DmtxMessage *message =
        dmtxDecodeMatrixRegion(decoder, region, DmtxUndefined);
    REQUIRE(message && !memcmp(message->output, text, sizeof text));
    hash_bytes(message->array, message->arraySize);
    hash_bytes(region->fit2raw, sizeof region->fit2raw);
  }
  return print_hash();
}
