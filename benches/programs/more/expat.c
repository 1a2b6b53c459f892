/* Parses a catalogue with attributes, entities and comments, with and without
 * namespaces. */
#include "expat.h"
#include "workload.h"

enum {
  ITEMS = 600,
  PROSE = 160,
  MOST_PER_ITEM = 512,
  PASSES = 6,
  CHUNK = 8192
};

static char prose[ITEMS * PROSE], document[ITEMS * MOST_PER_ITEM];
static unsigned totals[3];

static int write_document(void) {
  make_text(prose, sizeof prose);
  char *end = document;
  end += sprintf(end, "<?xml version='1.0'?>\n<shop xmlns:p='urn:price'>\n");
  for (int item = 0; item < ITEMS; item++)
    end += sprintf(end,
                   " <item id='i%d' shelf=\"%u\" p:currency='EUR'>\n"
                   "  <name>Tea &amp; caf\xc3\xa9</name><p:net>%u</p:net>\n"
                   "  <about>%.*s</about>%s\n </item>\n",
                   item, next_random() % 40, next_random() % 10000,
                   (int)(next_random() % PROSE), prose + item * PROSE,
                   item % 5 ? "<sold/>" : "<!-- count these again -->");
  return end + sprintf(end, "</shop>\n") - document;
}

static void on_element(void *unused, const char *name, const char **pairs) {
  totals[0] += *name;
  for (; *pairs; pairs++)
    totals[1] += **pairs;
}

static void on_text(void *unused, const char *text, int length) {
  totals[2] += *text * length;
}

int main(void) {
  int size = write_document();
  for (int pass = 0; pass < PASSES; pass++) {
    XML_Parser parser =
        pass % 2 ? XML_ParserCreateNS(NULL, '|') : XML_ParserCreate(NULL);
    XML_SetHashSalt(parser, 1); /* It would come from the clock. */
    XML_SetStartElementHandler(parser, on_element);
    XML_SetCharacterDataHandler(parser, on_text);
    for (int done = 0; done < size; done += CHUNK) {
      int is_last = size - done <= CHUNK;
      REQUIRE(XML_Parse(parser, document + done, is_last ? size - done : CHUNK,
                        is_last) == XML_STATUS_OK);
    }
    XML_ParserFree(parser);
    hash_bytes(totals, sizeof totals);
  }
  return print_hash();
}
